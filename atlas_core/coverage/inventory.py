"""An inventory's scored units, and the suite that a request makes of them by adding, dropping and filtering."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.coverage.operations import OperationSet, slug
from atlas_core.coverage.work import chosen_operations
from atlas_core.errors import UsageError
from atlas_core.scoring.scope import Scope
from atlas_core.store.coverage.edits import UNIT_COLUMNS
from atlas_core.store.coverage.queries import edited_inventories, stored_units
from atlas_core.store.rows import Row
from atlas_core.text import normalize_name

WORKING = "working"  # the published units, this project's additions and the user's edits
FIXED = ("published", "wider")  # always as their authors gave them
HYPOTHETICAL = "supposed"  # the `labelled_by` of a benchmark that --add makes up for one report


def inventories(connection: Connection) -> list[str]:
    return list(dict.fromkeys([WORKING, *FIXED, *edited_inventories(connection)]))


def inventory_units(scope: Scope) -> list[Row]:
    """Every unit of the requested inventory, before --add, --drop and --benchmark."""
    name, known = scope.request.inventory or WORKING, inventories(scope.connection)
    if name not in known:
        raise UsageError(f"There is no inventory {name!r}. Choose from: {', '.join(known)}.")
    return stored_units(scope.connection, name, chosen_operations(scope).name)


def benchmarks(units: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(unit["benchmark"] for unit in units))


def names_of(unit: Row) -> dict[str, str]:
    """The names that select a unit, by their normalized form. A row of the wider audit may list several."""
    return {normalize_name(name): name.strip() for name in (unit["benchmark"], *unit["benchmark"].split(","))}


def _units_of(name: str, units: Sequence[Row]) -> list[Row]:
    return [unit for unit in units if normalize_name(name) in names_of(unit)]


def rows_with_other_benchmarks(names: Sequence[str], units: Sequence[Row]) -> list[str]:
    """The rows that these names select, if any also lists a benchmark that was not named; else nothing."""
    rows = benchmarks([unit for name in names for unit in _units_of(name, units)])
    return [] if set(map(normalize_name, rows)) <= set(map(normalize_name, names)) else rows


def _unit_ids(names: Sequence[str], units: Sequence[Row]) -> set[str]:
    for name in names:
        if not _units_of(name, units):
            raise UsageError(f"The inventory has no benchmark {name!r}. Choose from: {'; '.join(benchmarks(units))}.")
    return {unit["unit"] for name in names for unit in _units_of(name, units)}


def addable_units(scope: Scope) -> list[Row]:
    """The labelled units of benchmarks that other inventories have and the chosen one lacks."""
    seen, operations = inventory_units(scope), chosen_operations(scope).name
    addable: list[Row] = []
    for inventory in inventories(scope.connection):
        have = {normalize_name(name) for unit in seen + addable for name in unit["benchmark"].split(",")}
        addable += [
            unit
            for unit in stored_units(scope.connection, inventory, operations)
            if unit["operations"] and have.isdisjoint(map(normalize_name, unit["benchmark"].split(",")))
        ]
    return addable


def _units_to_add(written: str, addable: Sequence[Row], own: Sequence[Row], operations: OperationSet) -> list[Row]:
    if found := _units_of(written, addable):
        return found
    name, _, operation_names = (part.strip() for part in written.rpartition("="))
    if not (name and operations.parse_list(operation_names)):
        raise UsageError(
            f"--add {written!r} is no benchmark that only another inventory has. "
            "Write a new one as NAME=OPERATION;OPERATION."
        )
    name = next((names_of(unit)[normalize_name(name)] for unit in _units_of(name, [*own, *addable])), name)
    unit = {
        "unit": slug(written),
        "benchmark": name,
        "operations": operations.parse_list(operation_names),
        "labelled_by": HYPOTHETICAL,
    }
    return [dict.fromkeys(UNIT_COLUMNS, "") | unit]


def chosen_units(scope: Scope) -> list[Row]:
    """The units of the requested inventory, after --add, --drop and --benchmark."""
    request, units = scope.request, inventory_units(scope)
    only, dropped = _unit_ids(request.benchmark, units), _unit_ids(request.drop, units)
    kept = [unit for unit in units if unit["unit"] not in dropped and (not only or unit["unit"] in only)]
    if not request.add:
        return kept
    addable, operations = addable_units(scope), chosen_operations(scope)
    added = {
        unit["unit"]: unit for written in request.add for unit in _units_to_add(written, addable, units, operations)
    }
    return kept + list(added.values())
