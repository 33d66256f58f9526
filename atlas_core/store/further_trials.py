"""Tells a file of further trials from another copy of a stored file, where records hold nothing but a result.

One such record cannot say which it is, since two trials often end alike. A whole file can: a copy, a part or a grown
version of a stored file agrees with it on every task that they share.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import NamedTuple

Results = Mapping[Hashable, Counter[Hashable]]  # one file's results, by system and task


class Relation(NamedTuple):
    other_trials: set[str]  # the stored files whose runs are not this file's
    replaces_namesake: bool  # it disagrees with a stored file of its own name: a correction, or further trials


def _disputed(new: Results, stored: Results) -> set[Hashable]:
    shared = new.keys() & stored.keys()
    lacking = {task for task in shared if not stored[task] <= new[task]}
    surplus = {task for task in shared if not new[task] <= stored[task]}
    return lacking | surplus if lacking and surplus else set()


def relation(name: str, new: Results, stored: Mapping[str, Results]) -> Relation:
    """How the file `name` stands to the `stored` files, which are given by name."""
    disputed = {file: tasks for file, results in stored.items() if (tasks := _disputed(new, results))}
    tasks = set().union(*disputed.values())
    agreeing = stored.keys() - disputed.keys()
    versions = {file for file in agreeing if tasks & stored[file].keys()}
    if not disputed or (versions and name not in versions):  # a copy, whose rows may have come in several files
        return Relation(set(disputed), False)
    # A file that lacks the disputed tasks agrees with it only by chance.
    return Relation(stored.keys() - versions - (agreeing & {name}), name in disputed)
