"""An inventory as a table that people edit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from atlas_core.coverage.inventory import names_of
from atlas_core.coverage.operations import OperationSet, slug
from atlas_core.errors import UsageError
from atlas_core.files.sheets import Layout, Sheet
from atlas_core.store.coverage.edits import UNIT_COLUMNS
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


def _matching_units(row: Row, stored: Sequence[Row]) -> list[Row]:
    """The units of this row's benchmark, and of its scored_unit if it gives one."""
    matches = [unit for unit in stored if normalize_name(unit["benchmark"]) == normalize_name(row["benchmark"])]
    described = normalize_name(row.get("scored_unit", ""))
    return [unit for unit in matches if not described or normalize_name(unit["scored_unit"]) == described]


def _resolve_ids(sheet: Sheet, stored: Sequence[Row]) -> dict[str, str]:
    """Maps the sheet's casefolded ids to unit ids. An unknown id maps to the stored unit that its row matches."""
    rows = [row for row in sheet.rows.to_dict("records") if row.get("unit")]
    known = {unit["unit"].casefold(): unit["unit"] for unit in stored}
    ids = {key: known[key] for row in rows if (key := row["unit"].casefold()) in known}
    for row in rows:
        free = [unit["unit"] for unit in _matching_units(row, stored) if unit["unit"] not in ids.values()]
        ids.setdefault(row["unit"].casefold(), free[0] if len(free) == 1 else row["unit"])
    return ids


def _unit_id(sheet: Sheet, line: int, row: Row, stored: Sequence[Row]) -> str:
    """The id for a row without one: that of the stored unit which it matches, so that none counts twice, or new."""
    matches = _matching_units(row, stored)
    if len(matches) > 1:
        ids = ", ".join(unit["unit"] for unit in matches)
        sheet.refuse(line, f"{row['benchmark']} has several units. Say which in a column `unit`: {ids}")
    if matches:
        return str(matches[0]["unit"])
    new = slug(f"{row['benchmark']} {row.get('scored_unit', '')}")
    while any(unit["unit"] == new for unit in stored):
        new += "_2"
    return new


def merged_units(
    sheet: Sheet, stored: Sequence[Row], operations: OperationSet, replace: bool, shipped_empty: Collection[str]
) -> list[Row]:
    """The whole inventory after importing the sheet. Columns that the sheet lacks keep their values.

    `shipped_empty` are the units that ship with an empty list of operations. In a file, those look unlabelled.
    """
    sheet.filled("benchmark")
    known = {unit["unit"]: unit for unit in stored}
    spellings = {normalize_name(unit["benchmark"]): unit["benchmark"] for unit in stored}
    ids = _resolve_ids(sheet, stored)
    given: dict[str, Row] = {}
    for line, row in sheet.rows.to_dict("index").items():
        try:
            unit_operations = operations.parse_list(row["operations"])
        except UsageError as error:
            sheet.refuse(line, str(error).rstrip("."))
        written, credit = row.get("unit", "").casefold(), row.pop("labelled_by", "")
        unit = ids[written] if written else _unit_id(sheet, line, row, stored)
        before = known.get(unit, dict.fromkeys(UNIT_COLUMNS, ""))
        if unit in known and not replace and normalize_name(before["benchmark"]) != normalize_name(row["benchmark"]):
            sheet.refuse(
                line,
                f"the unit {unit!r} belongs to {before['benchmark']}, not {row['benchmark']}. Give this row another "
                "id or none. To rename a benchmark, edit it on the page, or import the whole inventory with --replace",
            )
        if written and written != unit.casefold():  # from another inventory, so its blank cells must not clear ours
            row = {name: cell for name, cell in row.items() if cell}
        labelled = before.get("operations") is not None or credit == "user"
        labelled |= unit in shipped_empty and credit != NOT_LABELLED
        after = (
            before
            | row
            | {"unit": unit, "benchmark": spellings.setdefault(normalize_name(row["benchmark"]), row["benchmark"])}
        )
        after["operations"] = unit_operations if unit_operations or labelled else None
        if given.setdefault(unit, after) != after:
            cause = f"the unit {unit!r} is on an earlier line with other values"
            sheet.refuse(line, f"{cause}. List its operations in one cell, or give each unit its own scored_unit")
    return list((given if replace else known | given).values())


@dataclass(frozen=True)
class InventoryImport:
    """What an import did, in scored units."""

    units: int  # in the inventory afterwards
    added: int
    updated: int
    dropped: int
    cleared: int  # lost this set's labels, and stay for those of another set
    doubled: tuple[str, ...]  # benchmarks that gained a unit with the operations of one that they had

    def summary(self) -> str:
        sentences = [f"{counted(self.added, 'unit')} added, {self.updated:,} updated, {self.dropped:,} dropped."]
        if self.cleared:
            sentences.append(
                f"Kept for their labels in another set, but no longer counted in this one: {self.cleared:,}."
            )
        return " ".join([*sentences, f"The inventory now has {counted(self.units, 'scored unit')}."])

    def warning(self) -> str:
        if not self.doubled:
            return ""
        return (
            f"These benchmarks now have a further unit with the same operations: {'; '.join(self.doubled)}. "
            "Each unit counts towards a tier, so delete any that repeats another."
        )


def describe_import(before: Sequence[Row], given: Sequence[Row], after: Sequence[Row]) -> InventoryImport:
    """Compares the stored units before and after an import. `given` is the result of `merged_units`."""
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
    return InventoryImport(
        len(new), len(added), changed.count(True), dropped, changed.count(False), tuple(sorted(doubled))
    )
