"""Which figures a bundle holds. Each slice has its own, so that they fit a page and origins are never mixed."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.failure_modes import UNKNOWN_MODE
from atlas_core.figures.rows import slice_name
from atlas_core.records import digest
from atlas_core.reports.gate_summary import ranked_groups
from atlas_core.reports.registry import REPORTS, report_named
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring.browse import research_benchmarks
from atlas_core.scoring.defaults import comparable_taxonomy, default_labels
from atlas_core.scoring.divergence import pairs
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.selection import slice_collections
from atlas_core.taxonomy import UNEXPLAINED

DataTest = Callable[[pd.DataFrame], bool]


def _any_value(column: str, above: float = float("-inf")) -> DataTest:
    return lambda data: bool((data[column].dropna() > above).any())


def _any_category(data: pd.DataFrame) -> bool:
    return bool(data.rate[~data.code.isin(list(UNEXPLAINED))].notna().any())


# Each report, with a test of whether its rows give the figure anything to show.
PER_SLICE: dict[str, DataTest] = {
    "overview": _any_category,
    "outcomes": _any_value("success_rate"),
    "failure-modes": lambda data: bool(data.runs[data["mode"] != UNKNOWN_MODE].any()),
    "signatures": _any_category,
    "corrected-signatures": _any_value("rate"),
    "timing": _any_value("median"),
    "decisions": _any_value("rate"),
    "corrupt": _any_value("checked", 0),
    "judged-corrupt": _any_value("checked", 0),
    "corrected-corrupt": _any_value("rate"),
    "ranking": lambda data: bool(ranked_groups(data)) and _any_value("checked", 0)(data),
    "reliability": _any_value("k", 1),
    "violations": _any_value("rate"),
    "attacks": _any_value("attack_success_rate"),
    "metrics": _any_value("value"),
    "cost": lambda data: bool((data.cost[data.success_rate.notna()] > 0).any()),
    "compare": _any_value("difference"),
    "divergence-by-system": _any_value("n", 0),
    "audit": _any_value("tasks_checked", 0),
}
ACROSS_SLICES: dict[str, DataTest] = {
    "divergence": _any_value("n", 0),
    "confusion": _any_value("n", 0),
    "overlap": lambda data: bool(data[["both", "only_a", "only_b"]].any(axis=None)),
    "agreement": _any_value("n", 0),
    "agreement-by-category": _any_value("n", 0),
    "agreement-matrix": _any_value("n", 0),
    "agreement-alpha": _any_value("n", 0),
    "aware-blind-drop": _any_value("n", 0),
    "decision-coverage": _any_value("rate"),
    "error-coverage": _any_value("rate"),
}
_BEST_LABELLER = ("signatures", "timing")  # these choose their own
_ONE_LABELLER = (*_BEST_LABELLER, "corrected-signatures", "compare", "error-coverage")
_OF_RESEARCH = ("signatures", "overlap")
_ONLY_IF_NAMED = ("judged-corrupt",)  # beside `corrupt`, it would be a second answer to one question
PUBLISHED = ("arft", "pae-signatures", "pae-gated", "pae-results")


@dataclass(frozen=True)
class Section:
    folder: str
    heading: str
    request: Request
    reports: tuple[str, ...]
    origin: str = ""  # empty for the published and coverage sections


def has_data(report: str, data: pd.DataFrame) -> bool:
    test = (PER_SLICE | ACROSS_SLICES).get(report)
    return not data.empty and (test is None or test(data))


def _folder(origin: str, names: Sequence[str]) -> str:
    """A slice's folder. It does not depend on the other selected slices, so that a paper's paths stay valid."""
    words = "_".join(name for name in names if name not in ("default", "standard"))
    plain = re.sub(r"[^a-z0-9_-]+", "-", words.lower()).strip("-")[:60]
    # A digest is added unless the plain name identifies the slice.
    exact = plain == words and "_" not in "".join(names) and names[0] != "all" and names[1] != "default"
    unambiguous = exact or (plain == words == names[0] != "all" and "_" not in words)
    return f"{origin}/{plain if unambiguous else f'{plain}-{digest(list(names), 6)}'.lstrip('-')}"


def _run_sections(scope: Scope) -> Iterator[Section]:
    request = scope.request
    slices = slice_collections(scope)
    for origin, part in slices.groupby("origin"):
        # There is no filter on origin. A collection has only one origin, so filter on the collections instead.
        collections = sorted({name for names in part.collections for name in names})
        one_origin = replace(
            request, collection=tuple(n for n in collections if n in (request.collection or collections))
        )
        shared = slices.duplicated(["benchmark", "suite", "condition"], keep=False)
        for row in part.itertuples():
            one_slice = replace(
                one_origin if shared[row.Index] else request,
                benchmark=(row.benchmark,),
                suite=request.suite if request.pool_suites else (row.suite,),
                condition=(row.condition,),
            )
            names = (row.benchmark, row.suite, row.condition)
            yield Section(_folder(origin, names), slice_name(origin, *names), one_slice, tuple(PER_SLICE), origin)
        all_slices = one_origin if slices.origin.nunique() > 1 else request
        research = research_benchmarks(replace(scope, request=all_slices))
        if part.benchmark.isin(research).sum() > 1:  # their figure has a column for each system of each slice
            together = replace(all_slices, benchmark=research)
            yield Section(f"{origin}/all_research", f"All {origin} research runs", together, _OF_RESEARCH, origin)
        yield Section(f"{origin}/all", f"All {origin} runs together", all_slices, tuple(ACROSS_SLICES), origin)


def page_defaults(scope: Scope, section: Section, report: str, given: Collection[str]) -> dict[str, Any]:
    """The labeller, taxonomy and pair that the report's page would open with, for the options not `given`."""
    options: dict[str, Any] = {}
    in_section = replace(scope, request=section.request)
    if report in _ONE_LABELLER:
        labeller, options["taxonomy"] = default_labels(in_section, next(iter(section.request.labeller), ""))
        if labeller != "rules" and report not in _BEST_LABELLER:  # naming the rules would narrow a comparison's gate
            options["labeller"] = (labeller,)
    elif "unit" in report_named(report).options.names:
        options["taxonomy"] = comparable_taxonomy(in_section if report in _OF_RESEARCH else scope)
    if "level" in given:  # it belongs to the taxonomy that was checked for it
        options.pop("taxonomy", None)
    options = {name: value for name, value in options.items() if name not in given}
    if report == "divergence-by-system" and not {"a", "b", "labeller"} & set(given):
        whole, here = (replace(each, request=replace(each.request, **options)) for each in (scope, in_section))
        if (pair := next(iter(pairs(whole)), None)) in pairs(here)[1:]:  # one pair in every slice that has it
            options |= zip("ab", pair or (), strict=True)
    return options


def plan_sections(scope: Scope, only: Sequence[str], runs_only: bool) -> list[Section]:
    for name in only:
        if report_named(name).draw is None:
            raise UsageError(f"{name} is a table, with no figure. Use `atlas report {name}`.")
    found = list(_run_sections(scope))
    if not runs_only:
        request = Request.of(**{k: v for k, v in scope.request.changed().items() if k not in (*RUN_FILTERS, "level")})
        placed = {*PER_SLICE, *ACROSS_SLICES, *PUBLISHED, *([] if request.add or request.drop else ["what-if"])}
        coverage = tuple(name for name, report in REPORTS.items() if report.draw and name not in placed)
        found += [
            Section("published", "Published figures, not measured here", request, PUBLISHED),
            Section("coverage", "Coverage of work by benchmarks, not from these runs", request, coverage),
        ]
    wanted = only or [name for name in REPORTS if name not in _ONLY_IF_NAMED]
    return [replace(s, reports=tuple(name for name in s.reports if name in wanted)) for s in found]
