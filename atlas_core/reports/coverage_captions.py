"""The sentences that say which work and which benchmarks a coverage figure is about, and who labelled them."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from atlas_core.coverage.corpus import NONE, UNLABELLED
from atlas_core.coverage.inventory import (
    HYPOTHETICAL,
    WORKING,
    addable_units,
    benchmarks,
    inventory_units,
    rows_with_other_benchmarks,
)
from atlas_core.coverage.work import Work
from atlas_core.reports.base import Result
from atlas_core.reports.captions import join_words
from atlas_core.scoring.scope import Scope
from atlas_core.store.rows import Row
from atlas_core.text import counted

_LABELLED_BY = {
    "published": "as published by Hua et al. (2026)",
    "model-labelled": "model-labelled by Agent Atlas",
    "user": "labelled by the user",
    HYPOTHETICAL: "supposed",
    None: "not labelled in this set and not counted",
}
_MAX_NAMED = 16


def weight_name(work: Work) -> str:
    return "salience" if work.about["rated"] else f"{work.about['item']}s"


def share_denominator(work: Work) -> str:
    """The name of the shares' denominator, such as "assigned salience"."""
    return f"assigned {weight_name(work)}" if unassigned_notes(work) else weight_name(work)


def zone_range(zones: Sequence[int]) -> str:
    if len(zones) > 2 and zones[-1] - zones[0] == len(zones) - 1:
        return f"job zones {zones[0]}–{zones[-1]}"
    return f"job zone{'s' if len(zones) > 1 else ''} {join_words([str(zone) for zone in zones])}"


def describe_work(work: Work) -> str:
    parts = [counted(round(work.totals.tasks.sum()), work.about["item"])]
    parts += [f"of {zone_range(work.zones)}"] if work.zones else []
    parts += [f"in {' + '.join(work.families)} occupations"] if work.families else []
    return " ".join(parts)


def unassigned_notes(work: Work) -> list[str]:
    sums = work.totals.groupby("operation")[work.weight].sum()
    causes = {NONE: "fits no operation", UNLABELLED: "has no label"}
    parts = [f"{sums[name] / sums.sum():.1%} {cause}" for name, cause in causes.items() if sums.get(name)]
    return [f"Not assigned: of all {weight_name(work)}, {join_words(parts)}."] if parts else []


def work_source(work: Work) -> str:
    return f"{work.about['source']} {work.about['assignment']}".strip()


def describe_benchmarks(units: Sequence[Row]) -> str:
    names = benchmarks([unit for unit in units if unit["labelled_by"]])
    count = counted(len(names), "benchmark")
    return f"{count} or groups of them" if any(", " in name for name in names) else count


def describe_units(units: Sequence[Row]) -> str:
    return f"{counted(sum(bool(unit['labelled_by']) for unit in units), 'scored unit')} of {describe_benchmarks(units)}"


def units_source(units: Sequence[Row]) -> str:
    counts = Counter(unit["labelled_by"] for unit in units)
    parts = [f"{counts[source]:,} {words}" for source, words in _LABELLED_BY.items() if counts[source]]
    text = f"Scored units: {'; '.join(parts) or 'none'}."
    if without_operation := sum(unit["operations"] == [] for unit in units):
        text += f" Units that name no operation: {without_operation}."
    return text


def suite_notes(scope: Scope) -> list[str]:
    request, units = scope.request, inventory_units(scope)
    changes = {"Only": request.benchmark, "Without": request.drop, "With": request.add}
    notes = [f"{word} {join_words(names)}." for word, names in changes.items() if names]
    taken = {
        "kept": rows_with_other_benchmarks(request.benchmark, units),
        "dropped": rows_with_other_benchmarks(request.drop, units),
        "added": rows_with_other_benchmarks(request.add, addable_units(scope)) if request.add else [],
    }
    notes += [f"Rows {word} whole: {'; '.join(rows)}." for word, rows in taken.items() if rows]
    if request.inventory == "wider":
        notes.append("In the wider audit a unit is a row, often several benchmarks, under its nearest operations.")
    return notes


def work_result(
    scope: Scope, work: Work, units: Sequence[Row], data: pd.DataFrame, title: str, subtitle: str, method: str = ""
) -> Result:
    """A Result for a report on the coverage of work. Adds the sizes, what was left out, and the sources."""
    names = benchmarks([unit for unit in units if unit["labelled_by"]])
    inventory = scope.request.inventory or WORKING
    if 0 < len(names) <= _MAX_NAMED:
        inventory += f" ({join_words(names)})"
    methods = [method]
    if work.about["rated"]:
        methods.append("Salience weighs a task by its importance, its relevance and whether it is core to the job.")
    if work.zones:
        methods.append("A task with several activities is split equally among them.")
    methods += [
        "Shares are totals over a fixed corpus, so they have no interval.",
        "A unit aims at an operation; it need not measure it well.",
        f"Inventory: {inventory}.",
        work.about["attribution"],
    ]
    return Result(
        data,
        title,
        f"{subtitle} Work: {describe_work(work)}. Suite: {describe_units(units)}.",
        f"{work_source(work)} {units_source(units)}",
        (*suite_notes(scope), *unassigned_notes(work), *work.about["notes"]),
        " ".join(filter(None, methods)),
    )
