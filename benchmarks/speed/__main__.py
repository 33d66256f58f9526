"""Times imports: python -m benchmarks.speed SHARED_DIR. The modules `pages` and `start` here time the rest."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed.imports import HEADER, Checkout, coding_rows, tau_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/")
    parser.add_argument("--parts", nargs="+", choices=["tau", "coding"], default=["tau", "coding"])
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10, 100], help="import 2,000 tau runs times each")
    parser.add_argument("--repeats", type=int, default=3, help="take the median of this many imports of 2,000 runs")
    parser.add_argument("--scout", type=Path, metavar="PYTHON", help="of an environment with inspect-scout")
    parser.add_argument("--checkout", type=Path, default=Path(), help="time the Agent Atlas in this folder")
    arguments = parser.parse_args()
    checkout, shared = Checkout(arguments.checkout.resolve()), arguments.shared.resolve()
    checkout.compile()
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "tau": tau_rows(checkout, shared, Path(folder), arguments.times, arguments.repeats, arguments.scout),
            "coding": coding_rows(checkout, shared, Path(folder)),
        }
        for part in arguments.parts:
            for row in parts[part]:
                print(row, flush=True)


if __name__ == "__main__":
    main()
