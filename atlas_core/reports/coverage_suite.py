"""Reports on a suite of benchmarks: what it covers, what it misses and what it could do without."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from atlas_core.coverage.gaps import ranked_gaps, smallest_suite
from atlas_core.coverage.inventory import WORKING, chosen_units, inventory_units
from atlas_core.coverage.inventory_file import as_table
from atlas_core.coverage.tiers import by_family, tested_share, tiers, what_if
from atlas_core.coverage.work import chosen_operations, selected_work
from atlas_core.errors import UsageError
from atlas_core.figures.coverage import draw_coverage, draw_gaps
from atlas_core.figures.coverage_stacks import draw_families, draw_what_if
from atlas_core.figures.coverage_units import draw_units
from atlas_core.reports.base import Report, Result
from atlas_core.reports.coverage_captions import (
    describe_benchmarks,
    describe_units,
    share_denominator,
    suite_notes,
    units_source,
    work_result,
)
from atlas_core.reports.options import CORPUS, SUITE, WORK, Options
from atlas_core.scoring.scope import Scope
from atlas_core.store.rows import Row


def _named_table(scope: Scope, units: Sequence[Row]) -> pd.DataFrame:
    """The operations' names go in `attrs`, so that the columns stay those of the editable CSV file."""
    table = as_table(units)
    table.attrs["names"] = chosen_operations(scope).names
    return table


def _with_empty_reason(scope: Scope, result: Result, units: Sequence[Row]) -> Result:
    if not result.data.empty:
        return result
    name = chosen_operations(scope).name
    flags = shlex.join(["--operations", name, "--inventory", scope.request.inventory or WORKING])
    why = f"No unit of this suite is labelled with an operation of {name}. Import labels for that set: "
    why += f"`atlas coverage import FILE {flags}`."
    if any(unit["operations"] for unit in units):
        why = "No unit of this suite aims at the selected work. Choose more benchmarks, families or job zones."
    notes = (why, *suite_notes(scope))
    return replace(result, notes=notes, empty_reason=" ".join(notes))


def _coverage(scope: Scope) -> Result:
    work, units = selected_work(scope), chosen_units(scope)
    subtitle = f"Bars: each operation's share of {share_denominator(work)}."
    title = (
        f"What benchmarks cover of {'the selected' if work.families or scope.request.job_zone else 'knowledge'} work"
    )
    return work_result(scope, work, units, tiers(work, units), title, subtitle)


def _families(scope: Scope) -> Result:
    work, units = selected_work(scope), chosen_units(scope)
    if work.totals.family.isna().all():
        raise UsageError(f"The corpus {work.about['corpus']} has no occupation families. Use onet.")
    item = work.about["item"]
    subtitle = (
        f"Bars: % of a family's {share_denominator(work)} in each tier. In brackets: its {item}s, assigned and in all."
    )
    method = "A tier is the operation's, whichever field its benchmarks come from."
    data = by_family(work, tiers(work, units))
    return work_result(scope, work, units, data, "Coverage by occupation family", subtitle, method)


def _what_if(scope: Scope) -> Result:
    work, whole, units = selected_work(scope), inventory_units(scope), chosen_units(scope)
    data = what_if(tiers(work, whole), tiers(work, units))
    subtitle = (
        f"Bars: % of {share_denominator(work)} in each tier. The tested share is {tested_share(data):.1%}, against "
        f"{tested_share(data, 'tier_before'):.1%} for the whole inventory ({describe_units(whole)})."
    )
    return work_result(scope, work, units, data, "What if the suite changed", subtitle)


def _gaps(scope: Scope) -> Result:
    work, units = selected_work(scope), chosen_units(scope)
    table = tiers(work, units)
    subtitle = (
        f"Bars: share of {share_denominator(work)}; untested operations first, then those with one unit. "
        f"After the arrow: the tested share, now {tested_share(table):.1%}, "
        "once that gap and those above it are filled."
    )
    return work_result(scope, work, units, ranked_gaps(table), "What to build a benchmark for next", subtitle)


def _smallest_suite(scope: Scope) -> Result:
    work, units, keep = selected_work(scope), chosen_units(scope), scope.request.keep
    names = smallest_suite(tiers(work, units), units, keep)
    data = _named_table(scope, [unit for unit in units if unit["benchmark"] in names])
    kept = "every tested operation tested" if keep == "operations" else "every operation in its tier"
    subtitle = f"{len(names)} of {describe_benchmarks(units)} keep {kept}; another set of that size may too."
    subtitle += " Cells: scored units."
    method = "The set is an exact minimum, found by integer programming."
    result = work_result(scope, work, units, data, "The smallest suite with the same coverage", subtitle, method)
    return _with_empty_reason(scope, result, units)


def _inventory(scope: Scope) -> Result:
    units, request = chosen_units(scope), scope.request
    subtitle = f"Cells: how many of a benchmark's scored units aim at an operation. {describe_units(units)}."
    title = f"The {request.inventory or WORKING} inventory"
    result = Result(_named_table(scope, units), title, subtitle, units_source(units), tuple(suite_notes(scope)))
    return _with_empty_reason(scope, result, units)


_AUDIT = Options((*WORK, *SUITE))
REPORTS = (
    Report("coverage", "Each work operation's tier and share of salience.", _AUDIT, _coverage, draw_coverage),
    Report("coverage-families", "Each occupation family's work, by tier.", _AUDIT, _families, draw_families),
    Report("what-if", "The tiers before and after --add, --drop or --benchmark.", _AUDIT, _what_if, draw_what_if),
    Report("gaps", "The operations to build a benchmark for next.", _AUDIT, _gaps, draw_gaps),
    Report(
        "smallest-suite",
        "The fewest benchmarks that keep today's coverage.",
        _AUDIT.plus("keep"),
        _smallest_suite,
        draw_units,
    ),
    Report(
        "inventory",
        "The benchmarks' scored units and their operations.",
        Options((*CORPUS, *SUITE)),
        _inventory,
        draw_units,
    ),
)
