"""The colour and shape that a system keeps in every figure.

A system's symbol depends only on the systems that were imported before it, so no filter, order or later import can
change it.
"""

from collections import Counter, defaultdict
from itertools import product

from duckdb import DuckDBPyConnection as Connection

from atlas_core.scoring.scope import SLICE_KEYS
from atlas_core.store.publishing import SYSTEM_NAME, put_symbols
from atlas_core.store.rows import Row, select

COLOURS, SHAPES = 9, 6
Symbol = tuple[int, int]


def _least_used(neighbours: list[Symbol], all_symbols: list[Symbol]) -> Symbol:
    """The symbol least used in the system's slice, which shares its figures, and then least used overall."""
    near, anywhere = Counter(neighbours), Counter(all_symbols)
    colours_near, shapes_near = Counter(c for c, _ in neighbours), Counter(s for _, s in neighbours)
    colours = Counter(colour for colour, _ in all_symbols)
    return min(
        product(range(COLOURS), range(SHAPES)),
        key=lambda symbol: (
            near[symbol],
            colours_near[symbol[0]],
            anywhere[symbol],
            colours[symbol[0]],
            shapes_near[symbol[1]],
        ),
    )


def _assigned(connection: Connection) -> list[Row]:
    by_first_run = connection.execute(
        f"""SELECT min(first_run), {SYSTEM_NAME}, ({SLICE_KEYS})
            FROM (SELECT {SLICE_KEYS}, model, agent, min(run_key) AS first_run FROM stored_runs GROUP BY ALL)
            GROUP BY ALL ORDER BY 1"""
    ).fetchall()
    stored = select(connection, "FROM system_marks ORDER BY ALL")
    by_name = {row["system"]: (row["colour"], row["shape"]) for row in stored}
    present = {system for _, system, _ in by_first_run}
    renamed = {row["first_run"]: by_name[row["system"]] for row in stored if row["system"] not in present}
    symbols = {system: symbol for system, symbol in by_name.items() if system in present}
    first_runs: dict[str, int] = {}
    in_slice: dict[object, list[Symbol]] = defaultdict(list)
    for first_run, system, slice_key in by_first_run:
        if system not in symbols:
            symbols[system] = renamed.get(first_run) or _least_used(in_slice[slice_key], list(symbols.values()))
        first_runs.setdefault(system, first_run)
        in_slice[slice_key].append(symbols[system])
    return [
        {"system": name, "first_run": first_runs[name], "colour": c, "shape": s} for name, (c, s) in symbols.items()
    ]


def system_symbols(connection: Connection) -> dict[str, Symbol]:
    return {row["system"]: (row["colour"], row["shape"]) for row in _assigned(connection)}


def save_symbols(connection: Connection) -> None:
    """Stores the current symbols. Call it before runs are removed or renamed, in the same transaction."""
    if rows := _assigned(connection):
        put_symbols(connection, rows)
