"""Merges an export's samples with the stored ones. A filtered export holds a part of a sample, and parts add up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.importers.extras import Owner, RunExtras, SampleDraw, SamplePlace
from atlas_core.store import samples
from atlas_core.store.rows import insert
from atlas_core.store.samples import IMPORTED, QUEUE

_Places = dict[int, tuple[int | None, int]]  # each run's position and stratum
_Member = tuple[str, str, int]  # a labeller, a taxonomy and a run's key


def _agree(stored: _Places, given: _Places) -> bool:
    """True if no run has two places, and no position two runs."""
    at = {position: key for key, (position, _) in stored.items() if position is not None}
    return all(stored.get(key, place) == place and at.get(place[0] or 0, key) == key for key, place in given.items())


def _stored_places(connection: Connection, sample: int) -> _Places:
    rows = connection.execute("SELECT run_key, position, stratum FROM sample_runs WHERE sample = ?", [sample])
    return {key: (position, stratum) for key, position, stratum in rows.fetchall()}


def _same_sample(connection: Connection, draw: SampleDraw, given: _Places, allowed: set[int]) -> int | None:
    """Of the stored samples that it could be, the closest. A queue is the same whatever size it started with."""
    alike = "SELECT sample, drawn FROM samples WHERE series = ? AND design = ?"
    fits = []
    for number, drawn in connection.execute(alike, [draw.series, draw.design]).fetchall():
        if number in allowed and (drawn == draw.drawn or draw.series.startswith(QUEUE)):
            stored = _stored_places(connection, number)
            if _agree(stored, given):
                fits.append((drawn != draw.drawn, len(stored.keys() ^ given.keys()), number))
    return min(fits)[-1] if fits else None


def merge_samples(
    connection: Connection, draws: Sequence[SampleDraw], of_runs: Mapping[int, RunExtras]
) -> tuple[dict[str, int], int]:
    """Returns the stored number of each sample by its id in the file, and how many are new."""
    given: dict[str, dict[int, SamplePlace]] = defaultdict(dict)
    for key, extras in of_runs.items():
        for place in extras.samples:
            given[place.sample][key] = place
    recorded: dict[_Member, set[int]] = defaultdict(set)
    for sample, labeller, taxonomy, key in connection.execute("FROM sample_members").fetchall():
        recorded[labeller, taxonomy, key].add(sample)
    unclaimed = {number for (number,) in connection.execute("SELECT sample FROM samples").fetchall()}
    numbers, new = dict[str, int](), 0
    for draw in draws:
        if draw.id in numbers or not given[draw.id]:
            continue
        places = {key: (place.position, place.stratum) for key, place in given[draw.id].items()}
        members = [(*owner, key) for key, place in given[draw.id].items() for owner in place.members]
        # With no design, a sample is known only by its members.
        known_by = unclaimed if draw.design else unclaimed & {n for member in members for n in recorded[member]}
        number = _same_sample(connection, draw, places, known_by)
        if number is None:
            if draw.series.startswith(IMPORTED) and all(recorded[member] for member in members):
                continue  # this database has its own record of that draw
            number = samples.new_sample(connection, draw.series, draw.design, draw.drawn or 0, draw.chance or 0)
            new += 1
        unclaimed.discard(number)
        numbers[draw.id], stored = number, _stored_places(connection, number)
        rows = [{"sample": number, "run_key": key, "position": at, "stratum": n} for key, (at, n) in places.items()]
        insert(connection, "sample_runs", [row for row in rows if row["run_key"] not in stored])
        rows_of_members = [
            {"sample": number, "labeller": labeller, "taxonomy": taxonomy, "run_key": key}
            for labeller, taxonomy, key in dict.fromkeys(members)
            if number not in recorded[labeller, taxonomy, key]
        ]
        insert(connection, "sample_members", rows_of_members)
    return numbers, new


def owners_with_other_chances(connection: Connection, stated: Mapping[Owner, dict[int, float | None]]) -> set[Owner]:
    """Those who have answered more or less of a sample here than in the file, so that neither's chances hold."""
    stored = "SELECT run_key, chance FROM stored_checks WHERE random_sample AND labeller = ? AND taxonomy = ?"
    return {owner for owner, chances in stated.items() if dict(connection.execute(stored, owner).fetchall()) != chances}
