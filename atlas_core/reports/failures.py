"""Reports on how systems fail, measured and published."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.published import draw_arft, draw_pae_signatures
from atlas_core.figures.research_patterns import draw_research_patterns, has_few_runs
from atlas_core.figures.rows import NARROW, ORIGINS
from atlas_core.figures.signatures import draw_decisions, draw_signatures
from atlas_core.figures.theme import POINTS_PER_INCH
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import (
    INTERVALS,
    checked_phrase,
    errored_run_notes,
    join_words,
    runs_phrase,
    runs_result,
)
from atlas_core.reports.labelled import labelled_result
from atlas_core.reports.options import LABELS, PUBLISHED_MODELS, SYSTEMS
from atlas_core.request import Request
from atlas_core.scoring import basis, comparability, published
from atlas_core.scoring.defaults import from_each, labelled_scopes
from atlas_core.scoring.lookup import taxonomy_named
from atlas_core.scoring.ordering import in_requested_order
from atlas_core.scoring.research_patterns import STAGE, heatmap_table, shows_patterns
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.signatures import decision_mix
from atlas_core.taxonomy import ARFT_TAXONOMY, holds_findings

PAE_SOURCE = "Published by Cao, Driouich and Thomas (arXiv:2603.03116, {}; read second-hand), not measured here."


def taxonomy_credit(scope: Scope) -> str:
    return f"Categories: {taxonomy_named(scope, scope.request.taxonomy).source.rstrip('.')}."


def chosen_models(scope: Scope) -> str:
    """Empty, or a sentence with a trailing space on which of a paper's models are shown."""
    request = scope.request
    names = [request.short_names.get(name, name) for name in request.system or request.model]
    return f"Of the paper's models, only {join_words(names)}. " if names else ""


def cells_sentence(request: Request) -> str:
    runs = runs_phrase(request)
    if request.measure == "share":
        failed = "" if request.among == "successful" else "; the “failed” column is % of runs"
        return f"Cells: % of a system's violations in {runs} (a run counts once in each category){failed}."
    return f"Cells: % of the {runs} {checked_phrase(request)}."


def cells_method(scope: Scope) -> str:
    if not holds_findings(scope.request.taxonomy):
        return taxonomy_credit(scope)
    return (
        "A run can show several categories. An action that the task's answer key demands does not count. "
        f"The “failed” column counts failed runs with no label above benign impact. {taxonomy_credit(scope)}"
    )


def pattern_cells_sentence(request: Request, data: pd.DataFrame) -> str:
    runs = f"{runs_phrase(request)} {checked_phrase(request)}"
    graded = "the pattern" if request.impact else "a hit or a partial"
    counts = f"how many of the {runs} have" if has_few_runs(data) else f"% of the {runs} that have"
    origins = join_words([ORIGINS[origin] for origin in data.origin[data.rate.notna()].unique()])
    return f"Cells{f' ({origins})' if origins else ''}: {counts} {graded}."


def patterns_result(scope: Scope, scopes: Sequence[Scope], data: pd.DataFrame, notes: Sequence[str]) -> Result:
    """The Result for the figure of ARFT's stages and patterns."""
    method = (
        "A hit is an established failure, and a partial a minor or uncertain one. A run can show several patterns, "
        "and counts once in a stage. The bars count hits alone, as the paper does: by pattern as a share of runs, "
        "and by stage as a share of all hits, since the paper gives no labels by run. Any headed Here add up the "
        "runs shown, whatever their benchmark, and rank nothing. Those headed Published are from Fei et al. "
        "(arXiv:2608.14905, Table 13; read second-hand), of eight agents on 100 tasks each. They describe that "
        f"judge's output, are not base rates, and are never pooled with the runs here. {taxonomy_credit(scope)}"
    )
    if scope.request.inches * POINTS_PER_INCH < NARROW:  # the figure has room only for the codes
        found = data[(data.flagged.fillna(0) > 0) & data[STAGE].notna()].drop_duplicates("code").sort_values("code")
        names = [*found[STAGE].unique(), *(found.code + " " + found["name"])]
        method += f" Rows: {'; '.join(names)}." if names else ""
    if data.high.notna().any():
        method += f" {INTERVALS}"
    if data.lower_bound.all():
        notes = [*notes, "Rules look for few of the patterns; a research judge looks for all."]
    if comparability.has_public_runs(scope):
        notes = [*notes, "The bundled research runs were picked by hand, and are no random sample of their systems."]
    if has_few_runs(data):
        notes = [*notes, "Systems with so few runs cannot be ranked by these counts."]
    title, subtitle = (
        "How the research runs fail, by ARFT stage and pattern",
        pattern_cells_sentence(scope.request, data),
    )
    return labelled_result(scope, scopes, data, title, subtitle, method, notes, basis.checked(*scopes))


def _draw_signatures(canvas: Canvas, table: pd.DataFrame, request: Request) -> None:
    (draw_research_patterns if STAGE in table else draw_signatures)(canvas, table, request)


def _signatures(scope: Scope) -> Result:
    request, scopes = scope.request, labelled_scopes(scope)
    data = in_requested_order(from_each(scopes, heatmap_table), request)
    notes = errored_run_notes(scope, has_success=False)
    if shows_patterns(request):
        return patterns_result(scope, scopes, data, notes)
    if request.taxonomy == ARFT_TAXONOMY and not request.impact:
        notes.append("Hits and partials both count; critical impact alone gives hits, as the paper counts them.")
    method = cells_method(scope) + ("" if data.lower_bound.all() else f" {INTERVALS}")
    subtitle, rests_on = cells_sentence(request), basis.checked(*scopes)
    title = "Failure signatures" if holds_findings(request.taxonomy) else "Rates by system"
    return labelled_result(scope, scopes, data, title, subtitle, method, notes, rests_on)


def _decisions(scope: Scope) -> Result:
    subtitle = "Cells: % of a system's steps. Decisions are derived by rules unless the log gives them."
    method = f"The six control decisions are AgentAtlas's (Mazaheri and Mazaheri, arXiv:2605.20530). {INTERVALS}"
    notes = errored_run_notes(scope, has_success=False)
    return runs_result(scope, decision_mix(scope), "Control decisions", subtitle, method, notes, basis.WITH_DECISIONS)


def _arft(scope: Scope) -> Result:
    data, level = published.arft(scope), scope.request.level
    subtitle = f"Cells: % of a model's {published.ARFT_TRAJECTORIES} research trajectories with a hit."
    notes = ["The judge had to list a minimum number of issues, so these are not base rates."]
    method = "Partial hits are left out."
    if level:
        subtitle = "Cells: % of a model's hits."
        notes.append("No intervals: the paper gives no per-trajectory labels.")
    else:
        method += " Intervals in the data are 95% Wilson intervals."
    return Result(
        data,
        f"ARFT failures by {level.replace('_', ' ') or 'pattern'} (published)",
        f"{chosen_models(scope)}{subtitle} {data.hits.sum():,} hits in all. Labeller: the paper's agent judge.",
        "Published by Fei et al. (arXiv:2608.14905, Table 13; read second-hand), not measured here.",
        tuple(notes),
        method,
    )


def _pae_signatures(scope: Scope) -> Result:
    return Result(
        published.pae_signatures(scope),
        "PAE failure signatures (published)",
        f"{chosen_models(scope)}"
        "Cells: % of a model's violations in its corrupt successes on tau-bench airline. Labeller: a GPT-5 judge.",
        PAE_SOURCE.format("Table 4"),
        ("No intervals: the paper gives no per-trial labels.",),
        "A trial counts once in each dimension that it violates.",
    )


_SIGNATURES = SYSTEMS.plus(
    *LABELS, "failure_mode", "measure", "where_applicable", "order", overridden_by={"order": ("system",)}
)
REPORTS = (
    Report("signatures", "Each system's rate of each failure category.", _SIGNATURES, _signatures, _draw_signatures),
    Report("decisions", "Each system's mix of control decisions.", SYSTEMS, _decisions, draw_decisions),
    Report(
        "arft",
        "The published ARFT table; --level stage or root_cause rolls it up.",
        PUBLISHED_MODELS.plus("level"),
        _arft,
        draw_arft,
    ),
    Report("pae-signatures", "The published PAE signatures.", PUBLISHED_MODELS, _pae_signatures, draw_pae_signatures),
)
