"""Which figures a bundle holds. Each slice has its own, so that they fit a page and origins never meet."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.figures.rows import slice_name
from atlas_core.records import digest
from atlas_core.reports import REPORTS, report_named
from atlas_core.request import RUN_FILTERS, Request
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.selection import slice_collections
from atlas_core.taxonomy import UNEXPLAINED

Test = Callable[[pd.DataFrame], bool]


def _some(column: str, above: float = float("-inf")) -> Test:
    return lambda data: bool((data[column].dropna() > above).any())


def _some_category(data: pd.DataFrame) -> bool:
    return bool(data.rate[~data.code.isin(list(UNEXPLAINED))].notna().any())


# Each report, and what its rows must hold for the figure to show anything.
OF_A_SLICE: dict[str, Test] = {
    "overview": _some_category,
    "outcomes": _some("success_rate"),
    "signatures": _some_category,
    "corrected-signatures": _some("rate"),
    "timing": _some("median"),
    "decisions": _some("rate"),
    "corrupt": _some("checked", 0),
    "judged-corrupt": _some("checked", 0),
    "corrected-corrupt": _some("rate"),
    "ranking": lambda data: data["rank"].count() > 1 and _some("checked", 0)(data),
    "reliability": _some("k", 1),
    "violations": _some("rate"),
    "attacks": _some("attack_success_rate"),
    "metrics": _some("value"),
    "cost": _some("cost", 0),
    "compare": _some("difference"),
    "divergence-by-system": _some("n", 0),
    "audit": _some("tasks_checked", 0),
}
ACROSS_SLICES: dict[str, Test] = {
    "divergence": _some("n", 0),
    "confusion": _some("n", 0),
    "agreement": _some("n", 0),
    "agreement-by-category": _some("n", 0),
    "agreement-matrix": _some("n", 0),
    "agreement-alpha": _some("n", 0),
    "aware-blind-drop": _some("n", 0),
    "decision-coverage": _some("rate"),
    "error-coverage": _some("rate"),
}
PUBLISHED = ("arft", "pae-signatures", "pae-gated", "pae-results")


@dataclass(frozen=True)
class Section:
    folder: str
    heading: str
    request: Request
    reports: tuple[str, ...]
    origin: str = ""  # of its runs, if it is of runs


def has_data(report: str, data: pd.DataFrame) -> bool:
    test = (OF_A_SLICE | ACROSS_SLICES).get(report)
    return not data.empty and (test is None or test(data))


def _folder(origin: str, names: Sequence[str]) -> str:
    """The same for a slice whatever else is selected, so that a paper's paths stay good."""
    words = "_".join(name for name in names if name not in ("default", "standard"))
    plain = re.sub(r"[^a-z0-9_-]+", "-", words.lower()).strip("-")[:60]
    exact = plain == words and "_" not in "".join(names) and names[0] != "all" and names[1] != "default"
    simple = exact or (plain == words == names[0] != "all" and "_" not in words)
    return f"{origin}/{plain if simple else f'{plain}-{digest(list(names), 6)}'.lstrip('-')}"


def _of_runs(scope: Scope) -> Iterator[Section]:
    request = scope.request
    slices = slice_collections(scope)
    for origin, part in slices.groupby("origin"):
        # No filter names an origin, but a collection has only one.
        held = sorted({name for names in part.collections for name in names})
        apart = replace(request, collection=tuple(n for n in held if n in (request.collection or held)))
        shared = slices.duplicated(["benchmark", "suite", "condition"], keep=False)
        for row in part.itertuples():
            one = replace(
                apart if shared[row.Index] else request,
                benchmark=(row.benchmark,),
                suite=request.suite if request.pool_suites else (row.suite,),
                condition=(row.condition,),
            )
            names = (row.benchmark, row.suite, row.condition)
            yield Section(_folder(origin, names), slice_name(origin, *names), one, tuple(OF_A_SLICE), origin)
        whole = apart if slices.origin.nunique() > 1 else request
        yield Section(f"{origin}/all", f"All {origin} runs together", whole, tuple(ACROSS_SLICES), origin)


def sections(scope: Scope, only: Sequence[str], runs_only: bool) -> list[Section]:
    for name in only:
        if report_named(name).draw is None:
            raise UsageError(f"{name} is a table, with no figure. Use `atlas report {name}`.")
    found = list(_of_runs(scope))
    if not runs_only:
        request = Request.of(**{k: v for k, v in scope.request.changed().items() if k not in (*RUN_FILTERS, "level")})
        placed = {*OF_A_SLICE, *ACROSS_SLICES, *PUBLISHED, *([] if request.add or request.drop else ["what-if"])}
        coverage = tuple(name for name, report in REPORTS.items() if report.draw and name not in placed)
        found += [
            Section("published", "Published figures, not measured here", request, PUBLISHED),
            Section("coverage", "Coverage of work by benchmarks, not from these runs", request, coverage),
        ]
    return [replace(s, reports=tuple(name for name in s.reports if name in (only or s.reports))) for s in found]
