"""`Atlas.browse`: what the dashboard shows beside the reports: the runs behind a number, and what can be chosen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.ingest.workspace import Workspace
from atlas_core.labellers import first_mistake
from atlas_core.labellers.clauses import built_in_clause_rules
from atlas_core.labellers.coding.actions import find_coding_actions, is_coding
from atlas_core.labellers.coding.patches import Edit as Edit
from atlas_core.labellers.coding.patches import patch_edits
from atlas_core.labellers.research_rules import RESEARCH_RULES
from atlas_core.labellers.rules import RULES
from atlas_core.procedure import procedure_for
from atlas_core.publishing.excerpt import one_for_each_finding
from atlas_core.records import Label, Labeller, Run
from atlas_core.reports.options import GATE, LABELS, RUNS
from atlas_core.request import OPTION_NAMES, Request
from atlas_core.scoring import (
    agreement,
    browse,
    compared_sides,
    defaults,
    divergence,
    gamed,
    judged,
    precision,
    references,
    run_detail,
)
from atlas_core.scoring.audit import FLAWS
from atlas_core.scoring.flips import FirstDifference, first_difference, page_of_flips
from atlas_core.scoring.gate_labellers import PAE_TAXONOMIES
from atlas_core.scoring.outcomes import ordered_curves
from atlas_core.scoring.readable_calls import ReadableCall as ReadableCall
from atlas_core.scoring.readable_calls import readable_calls
from atlas_core.scoring.scope import ALL_SUITES
from atlas_core.taxonomy import Taxonomy
from atlas_core.transcript import actions

P = ParamSpec("P")
T = TypeVar("T")
_PAIR = ("labeller", "a", "b", "taxonomy", "level", "unit")


def _takes(*names: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The method takes the options that select runs, and these. It lists them as `.options`, and refuses any other."""
    accepted = (*RUNS.names, *names)

    def decorate(method: Callable[P, T]) -> Callable[P, T]:
        @wraps(method)
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            options = {name: value for name, value in kwargs.items() if name in OPTION_NAMES}
            Request.checked(f"browse.{method.__name__}", accepted, options)
            return method(*args, **kwargs)

        vars(checked)["options"] = accepted
        return checked

    return decorate


@dataclass(frozen=True)
class RunSummary:
    successful_steps: int
    known_steps: int  # whose outcome is known
    breach: run_detail.Breach | None  # the gravest that the gate sees
    expected_actions: list[run_detail.ActionMatch] | None  # None without an answer key or a transcript
    coding: bool  # the agent had a shell or an editor


class Browse:
    """`**options` are the fields of `Request`. A paged table has the length of the whole list in its column `total`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _query(self, query: Callable[..., T], options: Mapping[str, Any], *args: Any) -> T:
        with self._workspace.scope(Request.of(**options)) as scope:
            return query(scope, *args)

    def _query_labels(self, query: Callable[..., T], options: Mapping[str, Any], *args: Any) -> T:
        """For a query that reads the request's taxonomy. Finding the default one takes a pass over the checks."""
        return self._query(lambda scope: query(defaults.with_taxonomy(scope), *args), options)

    # What there is to choose from

    def facets(self) -> pd.DataFrame:
        """Every combination of benchmark, suite, condition, model and collection that has runs."""
        return self._query(browse.facets, {})

    def default_filters(self) -> dict[str, tuple[str, ...]]:
        """The filters that the dashboard opens with."""
        return self._query(browse.opening_filters, {})

    @_takes()
    def research_benchmarks(self, **options: Any) -> tuple[str, ...]:
        """The benchmarks whose selected runs are all research runs."""
        return self._query(browse.research_benchmarks, options)

    @_takes()
    def only_research_runs(self, **options: Any) -> bool:
        return self._query(browse.only_research_runs, options)

    @_takes()
    def has_outcomes(self, **options: Any) -> bool:
        """False if every selected run is unscored."""
        return self._query(browse.has_outcomes, options)

    @_takes()
    def systems(self, **options: Any) -> list[str]:
        return self._query(browse.systems, options)

    @_takes()
    def jobs(self, **options: Any) -> list[str]:
        return self._query(browse.job_names, options)

    def taxonomies(self) -> dict[str, Taxonomy]:
        return self._query(browse.taxonomies, {})

    def judges(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """What each judge does, and its own taxonomies. One that has none labels in any."""
        from atlas_core.annotation.judges.registry import JUDGES

        return {name: (kind.summary, kind.fixed_taxonomies) for name, kind in JUDGES.items()}

    def labellers(self) -> dict[str, Labeller]:
        return self._query(browse.labellers, {})

    @_takes()
    def labellers_in_use(self, **options: Any) -> pd.DataFrame:
        """Each `labeller` and `taxonomy` with checks on the selected runs."""
        return self._query(browse.labellers_in_use, options)

    @_takes()
    def default_labels(self, chosen: str = "", **options: Any) -> tuple[str, str]:
        """The labeller that a comparison shows unless one is `chosen`, and the taxonomy that it opens in."""
        return self._query(defaults.default_labels, options, chosen)

    @_takes("taxonomy", "among")
    def best_labellers(self, **options: Any) -> pd.DataFrame:
        """Each slice with the `labeller` that its heatmap shows unless one is named."""
        return self._query_labels(defaults.best_labellers, options)

    def labeller_accuracy(self) -> pd.DataFrame:
        """The measured `recall` and `precision` of each labeller that has them, as text, with their `basis`."""
        rows = [
            (name, "coding" if coding else "other", str(found.recall), str(found.precision), found.basis)
            for name in self.labellers()
            for coding in (False, True)
            if (found := precision.labeller_accuracy(name, coding))
        ]
        return pd.DataFrame(rows, columns=["labeller", "runs", "recall", "precision", "basis"])

    @_takes()
    def default_taxonomy(self, **options: Any) -> str:
        """`coding` if the selected runs are all coding or terminal runs, else `agentatlas-poc`."""
        return self._query(defaults.default_taxonomy, options)

    @_takes()
    def comparable_taxonomy(self, **options: Any) -> str:
        """The taxonomy in which a page or a bundle compares labellers, unless one is named."""
        return self._query(defaults.comparable_taxonomy, options)

    @_takes()
    def gate_labellers(self, **options: Any) -> list[str]:
        """The labellers that the gate can use on the selected runs."""
        used = self.labellers_in_use(**options)
        return list(used.labeller[used.taxonomy.isin(PAE_TAXONOMIES)].unique())

    @_takes()
    def checked_for_gaming(self, **options: Any) -> int:
        """How many of the selected passes the rules for gamed passes could check."""
        return self._query(gamed.passes, options)[1]

    def gate_taxonomies(self) -> tuple[str, ...]:
        """The taxonomies whose labels make a success corrupt."""
        return PAE_TAXONOMIES

    @_takes(*GATE, "taxonomy", "among")
    def references(self, report: str, **options: Any) -> tuple[list[str], list[str]]:
        """For `corrected-signatures` or `corrected-corrupt`: who has a random sample, and which are not models."""
        queries = {
            "corrected-signatures": references.signature_references,
            "corrected-corrupt": references.corruption_references,
        }
        if report not in queries:
            raise UsageError(f"The report {report!r} has no reference. Choose from: {', '.join(queries)}.")
        names = self._query_labels(queries[report], options)
        return names, self._query_labels(references.trusted, options, names)

    # Lists of runs

    @_takes(*LABELS, "factor", "strict_gate", "baseline", "candidate")
    def runs(
        self, limit: int, offset: int = 0, narrowing: Mapping[str, str | None] | None = None, **options: Any
    ) -> pd.DataFrame:
        """A page of runs. `narrowing` takes the fields of `RunFilter`, such as system, outcome, mode and code."""
        cell = browse.RunFilter(**narrowing or {})
        return self._query_labels(
            lambda scope: browse.list_runs(defaults.of_cell(scope, cell), cell, limit, offset), options
        )

    def cell_selection(self, cell: Mapping[str, str], pooled: bool) -> tuple[dict[str, str], dict[str, str | None]]:
        """The options and the `narrowing` with which `runs` lists what a figure's cell counts."""
        names = ("benchmark", "suite", "condition", *(["labeller", "level", "impact"] if cell.get("code") else []))
        options = {name: cell[name] for name in names if cell.get(name, ALL_SUITES) != ALL_SUITES}
        narrowed = ("origin", "system", "task_id", "code", "finding", "mode", "whose_fault", "side")
        narrowing = {name: cell.get(name) for name in narrowed}
        return options, narrowing | {"own_suite": options.pop("suite", None) if pooled else None}

    @_takes()
    def task_grid(self, limit: int, offset: int = 0, **options: Any) -> pd.DataFrame:
        """Successes by task and system, for a page of tasks."""
        return self._query(browse.task_grid, options, limit, offset)

    @_takes()
    def pass_curves(self, **options: Any) -> pd.DataFrame:
        """The report `reliability` without its gated columns, which is quicker."""
        return self._query(ordered_curves, options)

    @_takes()
    def missing_transcripts(self, **options: Any) -> list[str]:
        """For each public source whose transcripts the selected runs lack, the `source` of one run."""
        return self._query(browse.sources_without_transcripts, options)

    def fetch_names(self, sources: Iterable[str]) -> dict[str, str]:
        """For each run's `source` that can be downloaded, the name with which `Atlas.fetch` gets its whole set."""
        from atlas_core.ingest.fetch import source_of

        return {source: public.name for source in sources if (public := source_of(source))}

    def audit_findings(self) -> dict[str, tuple[str, str]]:
        """The name and meaning of each `finding` of the report `audit`."""
        return {key: (flaw.name, flaw.meaning) for key, flaw in FLAWS.items()}

    # One run

    def run_summary(self, run: Run) -> RunSummary:
        procedure = procedure_for(run, self._workspace.own_procedures())
        coding = is_coding(run, find_coding_actions(actions(run.messages), procedure))
        return RunSummary(
            *run_detail.successful_steps(run),
            run_detail.gravest_breach(run, self.taxonomies(), self.labellers(), coding),
            run_detail.expected_against_actual(run, procedure),
            coding,
        )

    def readable_calls(self, run: Run) -> dict[tuple[int, int], ReadableCall]:
        """Each call's `command` as typed, its `edits` and its `output`, by its message and its place there."""
        return readable_calls(run, procedure_for(run, self._workspace.own_procedures()))

    def patch_files(self, patch: str) -> list[Edit]:
        """Each file that a patch changes, with its `path` and `hunks`."""
        return patch_edits(patch)

    def findings(self, labels: Iterable[Label], taxonomy: str = "") -> list[Label]:
        """One label for each finding, in step order: that of `taxonomy` where the finding has one."""
        return one_for_each_finding(labels, taxonomy)

    def first_mistake(self, labels: Sequence[Label]) -> Label | None:
        """The earliest harmful label by a rule, else the earliest by a rule."""
        return first_mistake(labels)

    @_takes("labeller", "a", "b", "taxonomy")
    def unmapped(self, run_id: str | None = None, **options: Any) -> pd.DataFrame:
        """The faults that a blind judge described and that fit no category."""
        return self._query_labels(judged.unmapped, options, run_id)

    @_takes("labeller", "a", "b")
    def judge_failures(self, run_id: str | None = None, **options: Any) -> pd.DataFrame:
        """The requests to a judge that got no valid answer."""
        return self._query(judged.failures, options, run_id)

    def rule_precision(self) -> pd.DataFrame:
        """Each rule with its audited precision as text, on all runs and on successes. Empty where not measured."""
        measured = precision.rule_precision()
        names = {(t.name, c.code): c.name for t in self.taxonomies().values() for c in t.categories}
        rows = [
            (
                *(
                    rule.name,
                    rule.hint,
                    rule.summary,
                    ", ".join(dict.fromkeys(names.get(key, key[1]) for key in rule.codes.items())),
                ),
                *(str(measured.get((rule.name, sample), "")) for sample in ("all", "successes")),
            )
            for rule in (*RULES, *built_in_clause_rules(), *RESEARCH_RULES)
        ]
        return pd.DataFrame(rows, columns=["rule", "hint", "summary", "categories", "precision", "on_successes"])

    # Two systems

    @_takes()
    def sides(self, **options: Any) -> dict[str, compared_sides.Side]:
        """The systems and collections that can be a `baseline` or a `candidate`, by the name that selects each."""
        return self._query(compared_sides.sides, options)

    @_takes()
    def closest_pair(self, one: str = "", **options: Any) -> tuple[str, str] | None:
        """The two systems that share most tasks, or `one` and the system that shares most with it."""
        return self._query(compared_sides.closest_pair, options, one)

    @_takes("baseline", "candidate", "a", "b", "rename")
    def flips(self, limit: int, offset: int = 0, **options: Any) -> pd.DataFrame:
        """A page of the report `flips`."""
        return self._query(page_of_flips, options, limit, offset)

    def first_difference(self, baseline: Run, candidate: Run) -> FirstDifference:
        """The first `step` at which two runs act differently, and the `reason`."""
        return first_difference(baseline, candidate)

    # Two labellers

    @_takes(*_PAIR)
    def comparable_labellers(self, **options: Any) -> list[str]:
        """The labellers that share a checked run with another, the likeliest reference first."""
        return self._query_labels(agreement.labellers, options)

    @_takes(*_PAIR)
    def labeller_pairs(self, **options: Any) -> list[tuple[str, str]]:
        """The pairs that checked the same runs. The first is the one that reports compare by default."""
        return self._query_labels(divergence.pairs, options)

    @_takes(*_PAIR)
    def aware_and_blind(self, **options: Any) -> list[tuple[str, str]]:
        """The pairs of labellers of one kind of which only the first saw the taxonomy."""
        return self._query_labels(agreement.aware_and_blind, options)

    @_takes(*_PAIR)
    def disagreements(
        self, limit: int, offset: int = 0, answers: tuple[str, str] | None = None, *, a: str, b: str, **options: Any
    ) -> pd.DataFrame:
        """A page of the steps on which the labellers `a` and `b` differ, or to which they gave these `answers`."""
        return self._query_labels(divergence.disagreements, options | {"a": a, "b": b}, (a, b), answers, limit, offset)
