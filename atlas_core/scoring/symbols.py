"""The colour and shape that a system keeps in every figure.

A system gets them when it first comes, in the light of only those that came before. So no filter, order or later
import can change them.
"""

from collections import Counter, defaultdict
from itertools import product

from duckdb import DuckDBPyConnection as Connection

from atlas_core.scoring.scope import SLICE_KEYS, SYSTEM_NAME
from atlas_core.store.publishing import put_marks
from atlas_core.store.rows import Row, select

COLOURS, SHAPES = 9, 6
Mark = tuple[int, int]


def _least_used(neighbours: list[Mark], everyone: list[Mark]) -> Mark:
    """Differs first from the systems of its own slice, which share its figures, and then from all others."""
    near, anywhere = Counter(neighbours), Counter(everyone)
    colours_near, shapes_near = Counter(c for c, _ in neighbours), Counter(s for _, s in neighbours)
    colours = Counter(colour for colour, _ in everyone)
    return min(
        product(range(COLOURS), range(SHAPES)),
        key=lambda mark: (near[mark], colours_near[mark[0]], anywhere[mark], colours[mark[0]], shapes_near[mark[1]]),
    )


def _assigned(connection: Connection) -> list[Row]:
    arrivals = connection.execute(
        f"""SELECT min(first_run), {SYSTEM_NAME}, ({SLICE_KEYS})
            FROM (SELECT {SLICE_KEYS}, model, agent, min(run_key) AS first_run FROM stored_runs GROUP BY ALL)
            GROUP BY ALL ORDER BY 1"""
    ).fetchall()
    kept = select(connection, "FROM system_marks ORDER BY ALL")
    by_name = {row["system"]: (row["colour"], row["shape"]) for row in kept}
    present = {system for _, system, _ in arrivals}
    renamed = {row["first_run"]: by_name[row["system"]] for row in kept if row["system"] not in present}
    marks = {system: mark for system, mark in by_name.items() if system in present}
    first_runs: dict[str, int] = {}
    in_slice: dict[object, list[Mark]] = defaultdict(list)
    for first_run, system, place in arrivals:
        if system not in marks:
            marks[system] = renamed.get(first_run) or _least_used(in_slice[place], list(marks.values()))
        first_runs.setdefault(system, first_run)
        in_slice[place].append(marks[system])
    return [{"system": name, "first_run": first_runs[name], "colour": c, "shape": s} for name, (c, s) in marks.items()]


def system_symbols(connection: Connection) -> dict[str, Mark]:
    return {row["system"]: (row["colour"], row["shape"]) for row in _assigned(connection)}


def save_symbols(connection: Connection) -> None:
    """Call it before runs are removed or renamed, in the same transaction."""
    if rows := _assigned(connection):
        put_marks(connection, rows)
