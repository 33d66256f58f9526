import argparse
from pathlib import Path

from benchmarks.rules.manual import tables
from benchmarks.rules.packets import BENCHMARKS


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules", description="Measure the labellers on gold sets.")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/ and gold/")
    shared = parser.parse_args().shared
    for folder in (shared / "gold", *(shared / "runs" / name for name in BENCHMARKS)):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder. Give the folder that holds runs/ and gold/.")
    for rows in tables(shared)[0].values():
        print(*rows, "", sep="\n")


if __name__ == "__main__":
    main()
