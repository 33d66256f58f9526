import argparse
from itertools import chain
from pathlib import Path

from benchmarks.rules import agentrx, audits, injection, people, trajectory_judge, unexplained
from benchmarks.rules.packets import BENCHMARKS, public_runs


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rules", description="Measure the rules on gold sets.")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/ and gold/")
    shared = parser.parse_args().shared
    gold, sources = shared / "gold", [shared / "runs" / name for name in BENCHMARKS]
    for folder in (gold, *sources):
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder. Give the folder that holds runs/ and gold/.")
    runs = public_runs(shared)
    print("| Measure | n | Value | 95% interval | Target |\n| --- | --: | --: | --- | --- |")
    for estimate in chain(
        people.measure(gold),
        injection.measure(runs),
        trajectory_judge.measure(gold),
        agentrx.measure(gold),
        unexplained.measure(runs),
        audits.decisions(runs),
    ):
        print(estimate.row(), flush=True)
    print("", *audits.precision_rows(runs), "", *audits.coding_rows(), sep="\n")


if __name__ == "__main__":
    main()
