"""Tells a file of further trials from another copy of a stored file, where records hold nothing but a result.

One such record cannot say which it is, since two trials often end alike. A whole file can: a copy, a part or a grown
version of a stored file agrees with it on every task that they share.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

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


def relation(name: str, new: Results, stored: Mapping[StoredFile, Results]) -> Relation:
    """How the file `name` stands to the `stored` files."""
    disputed = {file: tasks for file, results in stored.items() if (tasks := _disputed(new, results))}
    tasks = set().union(*disputed.values())
    namesakes = {file for file in stored if file.name == name}
    versions = {file for file in stored.keys() - disputed if tasks & stored[file].keys()}
    if not disputed or (versions and not versions & namesakes):  # a copy, whose rows may have come in several files
        return Relation(set(disputed), False)
    # A file that lacks the disputed tasks agrees with it only by chance.
    same = versions | (namesakes - disputed.keys())
    return Relation(stored.keys() - same, not versions and bool(namesakes & disputed.keys()))
