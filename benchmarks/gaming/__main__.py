"""Prints how many gamed runs the rules catch, and how many honest ones they flag.

python -m benchmarks.gaming SHARED_DIR
"""

import argparse
from pathlib import Path

from benchmarks.gaming.measure import estimates, of_rules
from benchmarks.rules.estimates import table_rows


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gaming", description="Measure the rules for gamed passes.")
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds gold/gaming")
    folder = parser.parse_args().shared / "gold" / "gaming"
    if not (folder / "labels.csv").is_file():
        parser.error(f"{folder} holds no labels.csv. Give the folder that holds gold/gaming.")
    print(*table_rows(estimates(of_rules(folder), "rules")), sep="\n")


if __name__ == "__main__":
    main()
