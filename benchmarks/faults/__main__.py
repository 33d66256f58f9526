"""Kills and full disks: python -m benchmarks.faults [--small-disk DIR]

On Linux, this gives the command a small disk of its own, without privileges:
unshare -rm sh -c 'mount -t tmpfs -o size=100m tmpfs DIR && python -m benchmarks.faults --small-disk DIR'
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.faults.scenarios import SCENARIOS, scripted_judge
from benchmarks.faults.trials import Experiment, Trial


def interrupted(trial: Callable[[], Trial], wanted: int) -> tuple[int, list[str]]:
    """Tries until so many were really interrupted. The faults of the others count too."""
    trials: list[Trial] = []
    while sum(each.interrupted for each in trials) < wanted and len(trials) < 4 * wanted:
        trials.append(trial())
    return sum(each.interrupted for each in trials), [fault for each in trials for fault in each.faults]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=40, help="for each kind of work")
    parser.add_argument("--full-disks", type=int, default=5, help="for each kind of work")
    parser.add_argument("--small-disk", type=Path, metavar="DIR", help="an empty disk of about 100 MB, to fill")
    parser.add_argument("--work", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), help="only these kinds")
    arguments, generator, failed = parser.parse_args(), random.Random(0), False
    print("| Work | Kills | Faults | Full disks | Faults |\n| --- | --: | --: | --: | --: |")
    for scenario in arguments.work:
        with tempfile.TemporaryDirectory() as folder, scripted_judge() as judge:
            experiment = Experiment(scenario, Path(folder), judge)
            kills, after_kills = interrupted(partial(experiment.killed, generator), arguments.kills)
            wanted = 0 if SCENARIOS[scenario].kill_a_worker else arguments.full_disks  # the same work as another's
            disks, after_disks = interrupted(partial(experiment.disk_full, generator, arguments.small_disk), wanted)
        print(f"| {scenario.capitalize()} | {kills} | {len(after_kills)} | {disks} | {len(after_disks)} |", flush=True)
        for fault in [*after_kills, *after_disks]:
            print(f"{scenario}: {fault}", file=sys.stderr)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
