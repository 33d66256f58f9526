"""An inventory's scored units, and the suite that a request makes of them by adding, dropping and filtering."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.coverage.operations import OperationSet, slug
from atlas_core.coverage.work import chosen_operations
from atlas_core.errors import UsageError
from atlas_core.scoring.scope import Scope
from atlas_core.store.coverage_edits import UNIT_COLUMNS
from atlas_core.store.rows import Row, select
from atlas_core.text import normalize_name

WORKING = "working"  # the published units, this project's additions and the user's edits
FIXED = ("published", "wider")  # always as their authors gave them
SUPPOSED = "supposed"  # who labelled a benchmark that is added only for one report


def inventories(connection: Connection) -> list[str]:
    own = select(connection, "SELECT DISTINCT inventory FROM edited_units ORDER BY 1")
    return list(dict.fromkeys([WORKING, *FIXED, *(row["inventory"] for row in own)]))


def stored_units(connection: Connection, inventory: str, operation_set: str) -> list[Row]:
    """`operations` is None for a unit that nobody has labelled in this set."""
    return select(
        connection,
        """SELECT u.* EXCLUDE (inventory), operations, labelled_by FROM inventory_units u
           LEFT JOIN (FROM inventory_links WHERE operation_set = ?) AS links USING (inventory, unit)
           WHERE inventory = ? ORDER BY lower(benchmark), unit""",
        [operation_set, inventory],
    )


def shipped_aimless(connection: Connection, operation_set: str) -> set[str]:
    """The ids of the shipped units that are labelled as aiming at no operation."""
    query = "SELECT unit FROM shipped_links WHERE operation_set = ? AND len(operations) = 0"
    return {row["unit"] for row in select(connection, query, [operation_set])}


def whole_inventory(scope: Scope) -> list[Row]:
    name, known = scope.request.inventory or WORKING, inventories(scope.connection)
    if name not in known:
        raise UsageError(f"There is no inventory {name!r}. Choose from: {', '.join(known)}.")
    return stored_units(scope.connection, name, chosen_operations(scope).name)


def benchmarks(units: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(unit["benchmark"] for unit in units))


def names_of(unit: Row) -> dict[str, str]:
    """A row of the wider audit may name several benchmarks, and answers to each. Keyed by their normalized names."""
    return {normalize_name(name): name.strip() for name in (unit["benchmark"], *unit["benchmark"].split(","))}


def _units_of(name: str, units: Sequence[Row]) -> list[Row]:
    return [unit for unit in units if normalize_name(name) in names_of(unit)]


def whole_rows(names: Sequence[str], units: Sequence[Row]) -> list[str]:
    """The rows that these names take, if any of them holds a benchmark that was not asked for."""
    rows = benchmarks([unit for name in names for unit in _units_of(name, units)])
    return [] if set(map(normalize_name, rows)) <= set(map(normalize_name, names)) else rows


def _named(names: Sequence[str], units: Sequence[Row]) -> set[str]:
    for name in names:
        if not _units_of(name, units):
            raise UsageError(f"The inventory has no benchmark {name!r}. Choose from: {'; '.join(benchmarks(units))}.")
    return {unit["unit"] for name in names for unit in _units_of(name, units)}


def spare_units(scope: Scope) -> list[Row]:
    """The labelled units of benchmarks that other inventories have and the chosen one lacks."""
    seen, operations = whole_inventory(scope), chosen_operations(scope).name
    spare: list[Row] = []
    for inventory in inventories(scope.connection):
        have = {normalize_name(name) for unit in seen + spare for name in unit["benchmark"].split(",")}
        spare += [
            unit
            for unit in stored_units(scope.connection, inventory, operations)
            if unit["operations"] and have.isdisjoint(map(normalize_name, unit["benchmark"].split(",")))
        ]
    return spare


def _added(written: str, spare: Sequence[Row], own: Sequence[Row], operations: OperationSet) -> list[Row]:
    if found := _units_of(written, spare):
        return found
    name, _, aims = (part.strip() for part in written.rpartition("="))
    if not (name and operations.listed(aims)):
        raise UsageError(
            f"--add {written!r} is no benchmark that only another inventory has. "
            "Write a new one as NAME=OPERATION;OPERATION."
        )
    name = next((names_of(unit)[normalize_name(name)] for unit in _units_of(name, [*own, *spare])), name)
    unit = {"unit": slug(written), "benchmark": name, "operations": operations.listed(aims), "labelled_by": SUPPOSED}
    return [dict.fromkeys(UNIT_COLUMNS, "") | unit]


def chosen_units(scope: Scope) -> list[Row]:
    request, units = scope.request, whole_inventory(scope)
    only, dropped = _named(request.benchmark, units), _named(request.drop, units)
    kept = [unit for unit in units if unit["unit"] not in dropped and (not only or unit["unit"] in only)]
    if not request.add:
        return kept
    spare, operations = spare_units(scope), chosen_operations(scope)
    added = {unit["unit"]: unit for written in request.add for unit in _added(written, spare, units, operations)}
    return kept + list(added.values())
