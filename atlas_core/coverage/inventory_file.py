"""An inventory as a table that people edit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.coverage.inventory import names_of
from atlas_core.coverage.operations import OperationSet, slug
from atlas_core.errors import UsageError
from atlas_core.files.sheets import Layout, Sheet
from atlas_core.store.coverage_edits import UNIT_COLUMNS
from atlas_core.store.rows import Row
from atlas_core.text import counted, normalize_name

NOT_LABELLED = "not labelled"

# The other names are those of Hua et al.'s own tables.
INVENTORY = Layout(
    "inventory",
    {"benchmark": ("benchmarks", "source"), "operations": ("operation", "labels")},
    {name: () for name in UNIT_COLUMNS if name != "benchmark"}
    | {"unit": ("benchmark_id",), "reference": ("source_ref",), "scored_unit": (), "labelled_by": ()},
)
COLUMNS = ["benchmark", "scored_unit", "operations", "labelled_by"]
COLUMNS += [name for name in UNIT_COLUMNS if name not in COLUMNS]


def as_table(units: Sequence[Row]) -> pd.DataFrame:
    rows = [unit | {"operations": ";".join(unit["operations"] or ())} for unit in units]
    return pd.DataFrame(rows, columns=COLUMNS, dtype=str).fillna({"labelled_by": NOT_LABELLED})


def _described(row: Row, stored: Sequence[Row]) -> list[Row]:
    """The units of this row's benchmark, and of its scored_unit if it gives one."""
    alike = [unit for unit in stored if normalize_name(unit["benchmark"]) == normalize_name(row["benchmark"])]
    described = normalize_name(row.get("scored_unit", ""))
    return [unit for unit in alike if not described or normalize_name(unit["scored_unit"]) == described]


def _ids(sheet: Sheet, stored: Sequence[Row]) -> dict[str, str]:
    """The unit that each casefolded id of the sheet stands for. An unknown id is the one unit that it describes."""
    rows = [row for row in sheet.rows.to_dict("records") if row.get("unit")]
    known = {unit["unit"].casefold(): unit["unit"] for unit in stored}
    ids = {key: known[key] for row in rows if (key := row["unit"].casefold()) in known}
    for row in rows:
        free = [unit["unit"] for unit in _described(row, stored) if unit["unit"] not in ids.values()]
        ids.setdefault(row["unit"].casefold(), free[0] if len(free) == 1 else row["unit"])
    return ids


def _identity(sheet: Sheet, line: int, row: Row, stored: Sequence[Row]) -> str:
    """A row with no id is the stored unit that it describes, if any, so that no unit counts twice."""
    alike = _described(row, stored)
    if len(alike) > 1:
        ids = ", ".join(unit["unit"] for unit in alike)
        sheet.refuse(line, f"{row['benchmark']} has several units. Say which in a column `unit`: {ids}")
    if alike:
        return str(alike[0]["unit"])
    new = slug(f"{row['benchmark']} {row.get('scored_unit', '')}")
    while any(unit["unit"] == new for unit in stored):
        new += "_2"
    return new


def merged_units(
    sheet: Sheet, stored: Sequence[Row], operations: OperationSet, replace: bool, aimless: Collection[str]
) -> list[Row]:
    """The whole inventory once the sheet is taken in. Columns that the sheet lacks keep their values.

    `aimless` holds the ids that ship with an empty list of operations, which a file cannot tell from no labels.
    """
    sheet.filled("benchmark")
    known = {unit["unit"]: unit for unit in stored}
    spelt = {normalize_name(unit["benchmark"]): unit["benchmark"] for unit in stored}
    ids = _ids(sheet, stored)
    given: dict[str, Row] = {}
    for line, row in sheet.rows.to_dict("index").items():
        try:
            aims = operations.listed(row["operations"])
        except UsageError as error:
            sheet.refuse(line, str(error).rstrip("."))
        written, credit = row.get("unit", "").casefold(), row.pop("labelled_by", "")
        unit = ids[written] if written else _identity(sheet, line, row, stored)
        before = known.get(unit, dict.fromkeys(UNIT_COLUMNS, ""))
        if unit in known and not replace and normalize_name(before["benchmark"]) != normalize_name(row["benchmark"]):
            sheet.refuse(
                line,
                f"the unit {unit!r} belongs to {before['benchmark']}, not {row['benchmark']}. Give this row another "
                "id or none. To rename a benchmark, edit it on the page, or import the whole inventory with --replace",
            )
        if written and written != unit.casefold():  # from another inventory, whose blanks say nothing of this one
            row = {name: cell for name, cell in row.items() if cell}
        labelled = before.get("operations") is not None or credit == "user"
        labelled |= unit in aimless and credit != NOT_LABELLED
        after = (
            before
            | row
            | {"unit": unit, "benchmark": spelt.setdefault(normalize_name(row["benchmark"]), row["benchmark"])}
        )
        after["operations"] = aims if aims or labelled else None
        if given.setdefault(unit, after) != after:
            cause = f"the unit {unit!r} is on an earlier line with other values"
            sheet.refuse(line, f"{cause}. List its operations in one cell, or give each unit its own scored_unit")
    return list((given if replace else known | given).values())


@dataclass(frozen=True)
class Imported:
    """What an import did, in scored units."""

    units: int  # in the inventory afterwards
    added: int
    updated: int
    dropped: int
    cleared: int  # lost this set's labels, and stay for those of another set
    doubled: tuple[str, ...]  # benchmarks that gained a unit with the operations of one that they had

    def summary(self) -> str:
        kept = f" Kept for their labels in another set, but no longer counted in this one: {self.cleared:,}."
        return (
            f"{counted(self.added, 'unit')} added, {self.updated:,} updated, {self.dropped:,} dropped."
            f"{kept * bool(self.cleared)} The inventory now has {counted(self.units, 'scored unit')}."
        )

    def warning(self) -> str:
        return (
            f"These benchmarks now have a further unit with the same operations: {'; '.join(self.doubled)}. "
            "Each unit counts towards a tier, so delete any that repeats another."
        ) * bool(self.doubled)


def imported(before: Sequence[Row], given: Sequence[Row], after: Sequence[Row]) -> Imported:
    """From the stored units before and after, and those that `merged_units` gave."""
    old, new = ({unit["unit"]: unit for unit in units} for units in (before, after))
    wanted = {unit["unit"] for unit in given}
    added, kept = [new[id_] for id_ in new if id_ not in old], [new[id_] for id_ in new if id_ in old]
    changed = [unit["unit"] in wanted for unit in kept if unit != old[unit["unit"]]]
    doubled = {
        name
        for unit in added
        for other in kept
        if unit["operations"] and unit["operations"] == other["operations"]
        for key, name in names_of(other).items()
        if key in names_of(unit)
    }
    dropped = len(old) - len(kept)
    return Imported(len(new), len(added), changed.count(True), dropped, changed.count(False), tuple(sorted(doubled)))
