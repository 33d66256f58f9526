"""Times imports and pages: python -m benchmarks.speed SHARED_DIR"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed.imports import atlas, import_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/")
    parser.add_argument("--times", type=int, nargs="*", default=[1, 10, 100], help="import 2,000 runs times each")
    parser.add_argument("--scout", type=Path, metavar="PYTHON", help="of an environment with inspect-scout")
    parser.add_argument(
        "--runs", type=int, nargs="*", default=[100_000, 1_000_000], help="time the pages on databases of these sizes"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print(f"`atlas --help`: {atlas('--help').seconds:.2f} s")
        print(f"A first start's database: {atlas('sql', 'SELECT 1', '--db', scratch / 'first.duckdb').seconds:.1f} s\n")
        for line in import_table(arguments.shared, scratch, arguments.times, arguments.scout):
            print(line, flush=True)
        if arguments.runs:
            # Only now: a child's peak memory starts from this process's.
            from benchmarks.speed.pages import page_table

            print("", *page_table(arguments.shared, scratch, arguments.runs), sep="\n")


if __name__ == "__main__":
    main()
