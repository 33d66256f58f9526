"""Keeps saved figures on the same runs when those runs, or their collections, are renamed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from atlas_core.store.publishing import SYSTEM_NAME, put_figure, saved_figures
from atlas_core.store.rows import Row, select

# These take a model or a benchmark, but of a paper or an inventory and not of the stored runs.
NOT_ON_RUNS = frozenset(
    {"arft", "pae-signatures", "pae-gated", "pae-results", "behaviour"}
    | {"coverage", "coverage-families", "inventory", "gaps", "what-if", "smallest-suite"}
)
_NAMES = ("benchmark", "suite", "model", "agent", "system")
_NAMED_RUNS = f"""SELECT run_key, collections, struct_pack(
    benchmark, suite, condition, model, agent, system := {SYSTEM_NAME}) AS names FROM stored_runs"""


def _new_names(moves: Sequence[Row], field: str, old: str) -> list[str]:
    """What the runs that had this name are called now. The old name comes first, if any of them keeps it."""
    names = {move["new"][field] for move in moves if move["old"][field] == old}
    return sorted(names, key=lambda name: (name != old, name)) or [old]


def _selects(options: Mapping[str, Any], move: Row) -> bool:
    names = {field: [name] for field, name in move["old"].items()} | {"collection": move["collections"]}
    return all(set(options[field]) & set(values) for field, values in names.items() if options.get(field))


def _side(side: str, moves: Sequence[Row], collections: Mapping[str, str]) -> str:
    """A baseline or candidate. A bare name means a system, or else a collection."""
    for prefix in ("", "system:"):
        if any(prefix + move["old"]["system"] == side for move in moves):
            return prefix + _new_names(moves, "system", side.removeprefix(prefix))[0]
    old = side.removeprefix("collection:")
    new = collections.get(old, old)
    return f"collection:{new}" if old != side or any(move["new"]["system"] == new for move in moves) else new


def _followed(report: str, options: Mapping[str, Any], moves: Sequence[Row], collections: Mapping[str, str]) -> Row:
    """Only the runs that the figure selected count, since another benchmark may have a suite of the same name."""
    moves, changed = [move for move in moves if _selects(options, move)], dict(options)
    for field in _NAMES:
        if field in options:
            changed[field] = list(dict.fromkeys(new for old in options[field] for new in _new_names(moves, field, old)))
    if "collection" in options:
        changed["collection"] = [collections.get(old, old) for old in options["collection"]]
    if "rename" in options:
        short = {old: name for old, _, name in (pair.rpartition("=") for pair in options["rename"])}
        moved = {_new_names(moves, "system", old)[0]: name for old, name in short.items()}
        changed["rename"] = [f"{system}={short.get(system, name)}" for system, name in moved.items()]
    for field in ("baseline", "candidate", "a", "b"):
        if report == "compare" and field in options:
            changed[field] = _side(options[field], moves, collections)
    return changed


@contextmanager
def figures_following(
    connection: Connection, collections: Mapping[str, str] | None = None, widen: bool = True
) -> Iterator[None]:
    """Saved figures follow the names that stored runs get inside this block. `collections` maps old names to new.

    Without `widen`, they do not follow runs away from a name that other runs keep.
    """
    figures = [figure for figure in saved_figures(connection) if figure["report"] not in NOT_ON_RUNS]
    if not figures:
        yield
        return
    connection.execute(f"CREATE TEMP TABLE names_before AS {_NAMED_RUNS}")
    yield
    moves = select(
        connection,
        f"""SELECT DISTINCT earlier.collections, earlier.names AS old, later.names AS new
            FROM names_before earlier JOIN ({_NAMED_RUNS}) later USING (run_key)""",
    )
    connection.execute("DROP TABLE names_before")
    if not widen:
        in_use = {name for move in moves for name in move["new"].items()}
        moves = [move for move in moves if move["old"] == move["new"] or not in_use.issuperset(move["old"].items())]
    for figure in saved_figures(connection):
        options = _followed(figure["report"], figure["request"], moves, collections or {})
        if figure in figures and options != figure["request"]:  # an undo may have put the figure back already
            put_figure(connection, figure["name"], figure["report"], options)
