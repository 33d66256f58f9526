"""The sentences that say which work and which benchmarks a coverage figure is about, and who labelled them."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from atlas_core.coverage.corpus import NONE, UNLABELLED
from atlas_core.coverage.inventory import SUPPOSED, WORKING, benchmarks, spare_units, whole_inventory, whole_rows
from atlas_core.coverage.work import Work
from atlas_core.reports.base import Result
from atlas_core.reports.captions import listed
from atlas_core.scoring.scope import Scope
from atlas_core.store.rows import Row
from atlas_core.text import counted

_LABELLED_BY = {
    "published": "as published by Hua et al. (2026)",
    "model-labelled": "model-labelled by Agent Atlas",
    "user": "labelled by the user",
    SUPPOSED: "supposed",
    None: "not labelled in this set and not counted",
}
_MOST_NAMED = 16


def weight_name(work: Work) -> str:
    return "salience" if work.about["rated"] else f"{work.about['item']}s"


def shared_weight(work: Work) -> str:
    """What the shares are of."""
    return f"{'assigned ' * bool(left_out(work))}{weight_name(work)}"


def zone_range(zones: Sequence[int]) -> str:
    if len(zones) > 2 and zones[-1] - zones[0] == len(zones) - 1:
        return f"job zones {zones[0]}–{zones[-1]}"
    return f"job zone{'s' * (len(zones) > 1)} {listed([str(zone) for zone in zones])}"


def which_work(work: Work) -> str:
    parts = [counted(round(work.totals.tasks.sum()), work.about["item"])]
    parts += [f"of {zone_range(work.zones)}"] if work.zones else []
    parts += [f"in {' + '.join(work.families)} occupations"] if work.families else []
    return " ".join(parts)


def left_out(work: Work) -> list[str]:
    sums = work.totals.groupby("operation")[work.weight].sum()
    causes = {NONE: "fits no operation", UNLABELLED: "has no label"}
    parts = [f"{sums[name] / sums.sum():.1%} {cause}" for name, cause in causes.items() if sums.get(name)]
    return [f"Not assigned: of all {weight_name(work)}, {listed(parts)}."] * bool(parts)


def work_source(work: Work) -> str:
    return f"{work.about['source']} {work.about['assignment']}".strip()


def which_benchmarks(units: Sequence[Row]) -> str:
    names = benchmarks([unit for unit in units if unit["labelled_by"]])
    return counted(len(names), "benchmark") + " or groups of them" * any(", " in name for name in names)


def which_units(units: Sequence[Row]) -> str:
    return f"{counted(sum(bool(unit['labelled_by']) for unit in units), 'scored unit')} of {which_benchmarks(units)}"


def units_source(units: Sequence[Row]) -> str:
    counts = Counter(unit["labelled_by"] for unit in units)
    parts = [f"{counts[who]:,} {words}" for who, words in _LABELLED_BY.items() if counts[who]]
    aimless = sum(unit["operations"] == [] for unit in units)
    return f"Scored units: {'; '.join(parts) or 'none'}." + f" Units that name no operation: {aimless}." * bool(aimless)


def suite_notes(scope: Scope) -> list[str]:
    request, units = scope.request, whole_inventory(scope)
    changes = {"Only": request.benchmark, "Without": request.drop, "With": request.add}
    notes = [f"{word} {listed(names)}." for word, names in changes.items() if names]
    taken = {
        "kept": whole_rows(request.benchmark, units),
        "dropped": whole_rows(request.drop, units),
        "added": whole_rows(request.add, spare_units(scope)) if request.add else [],
    }
    notes += [f"Rows {word} whole: {'; '.join(rows)}." for word, rows in taken.items() if rows]
    if request.inventory == "wider":
        notes.append("In the wider audit a unit is a row, often several benchmarks, under its nearest operations.")
    return notes


def on_work(
    scope: Scope, work: Work, units: Sequence[Row], data: pd.DataFrame, title: str, reading: str, method: str = ""
) -> Result:
    """Adds n, what was left out, and the sources."""
    names = benchmarks([unit for unit in units if unit["labelled_by"]])
    methods = [
        method,
        "Salience weighs a task by its importance, its relevance and whether it is core to the job."
        * work.about["rated"],
        "A task with several activities is split equally among them." * bool(work.zones),
        "Shares are totals over a fixed corpus, so they have no interval.",
        "A unit aims at an operation; it need not measure it well.",
        f"Inventory: {scope.request.inventory or WORKING}"
        + f" ({listed(names)})" * (0 < len(names) <= _MOST_NAMED)
        + ".",
        work.about["attribution"],
    ]
    return Result(
        data,
        title,
        f"{reading} Work: {which_work(work)}. Suite: {which_units(units)}.",
        f"{work_source(work)} {units_source(units)}",
        (*suite_notes(scope), *left_out(work), *work.about["notes"]),
        " ".join(filter(None, methods)),
    )
