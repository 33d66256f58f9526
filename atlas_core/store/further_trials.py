"""Tells a file of further trials from another copy of a stored file, where records hold nothing but a result.

One such record cannot say which it is, since two trials often end alike. A whole file can: a copy, a part or a grown
version of a stored file agrees with it on every task that they share. So may another seed, which its name then shows.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from atlas_core.paths import TRIAL_IN_NAME

Results = Mapping[Hashable, Counter[Hashable]]  # one file's results, by system and task


class StoredFile(NamedTuple):
    name: str
    digest: str  # tells apart files of one name, as where an export has left out their folders


class Relation(NamedTuple):
    other_trials: set[StoredFile]  # the stored files whose runs are not this file's
    replaces_namesake: bool  # it disagrees with a stored file of its own name: a correction, or further trials


def _disputed(new: Results, stored: Results) -> set[Hashable]:
    shared = new.keys() & stored.keys()
    lacking = {task for task in shared if not stored[task] <= new[task]}
    surplus = {task for task in shared if not new[task] <= stored[task]}
    return lacking | surplus if lacking and surplus else set()


def _numbered_apart(one: str, other: str) -> bool:
    """True for such names as `seed1.csv` and `seed2.csv`, or `trial_1/results.csv` and `trial_2/results.csv`."""
    first, second = ({word.lower(): int(number) for word, number in TRIAL_IN_NAME.findall(x)} for x in (one, other))
    return any(first[word] != second[word] for word in first.keys() & second.keys())


def is_namesake(one: str, other: str) -> bool:
    """True if both can name one file from different working folders, as `out/r.csv` and `../r.csv` can."""
    first, second = ([part for part in reversed(PurePath(name).parts) if part != ".."] for name in (one, other))
    return all(a == b for a, b in zip(first, second, strict=False))


def relation(name: str, new: Results, stored: Mapping[StoredFile, Results]) -> Relation:
    """How the file `name` stands to the `stored` files."""
    apart = {file for file in stored if _numbered_apart(name, file.name) and new.keys() & stored[file].keys()}
    stored = {file: results for file, results in stored.items() if file not in apart}
    disputed = {file: tasks for file, results in stored.items() if (tasks := _disputed(new, results))}
    tasks = set().union(*disputed.values())
    namesakes = {file for file in stored if is_namesake(file.name, name)}
    versions = {file for file in stored.keys() - disputed if tasks & stored[file].keys()}
    if not disputed or (versions and not versions & namesakes):  # a copy, whose rows may have come in several files
        return Relation(apart | set(disputed), False)
    # A file that lacks the disputed tasks agrees with it only by chance.
    same = versions | (namesakes - disputed.keys())
    return Relation(apart | (stored.keys() - same), not versions and bool(namesakes & disputed.keys()))
