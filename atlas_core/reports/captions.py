"""The sentences that every report on runs shares."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.failure_modes import FAILURE_MODES
from atlas_core.figures.rows import slice_name
from atlas_core.question import question_of
from atlas_core.records import SLICE, Labeller
from atlas_core.reports.base import Result
from atlas_core.request import Request
from atlas_core.scoring import comparability, selection
from atlas_core.scoring.basis import SELECTED, Basis
from atlas_core.scoring.failure_modes import broken_graders
from atlas_core.scoring.scope import Scope
from atlas_core.scoring.symbols import system_symbols
from atlas_core.taxonomy import ARFT_TAXONOMY, CODING_TAXONOMY
from atlas_core.text import counted

INTERVALS = (
    "Intervals are 95% Wilson intervals at the effective sample size, clustered by task; under 10 tasks none is given."
)
_CREDITS = {
    "tau-bench": "tau-bench (Yao et al., arXiv:2406.12045)",
    "tau2-bench": "tau2-bench (Barres et al., arXiv:2506.07982)",
    "agentdojo": "AgentDojo (Debenedetti et al., NeurIPS 2024)",
    "swe-bench": "SWE-bench (Jimenez et al., arXiv:2310.06770)",
    "endless-terminals": "Endless Terminals (github.com/kanishkg/endless-terminals)",
}
_KINDS = {
    "rules": "cautious rules: lower bounds",
    "judge": "a model judge",
    "person": "a person",
    "benchmark": "the benchmark's own verdict",
    "paper": "published labels",
    "other": "imported labels",
}
_OTHER_RULES = {
    "outcome-only": "a rule baseline, not a language model",
    "hints": "unsure rules, often wrong",
    "search": "matches of kept searches",
}


def join_words(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def describe_labeller(labeller: Labeller, scope: Scope) -> str:
    """Its name, the versions that checked the selected runs, and its kind."""
    if question_of(labeller):
        return f"{labeller.name}, model-labelled answers to “{labeller.description}”"
    if labeller.kind == "judge" and f" v{labeller.version} (" in labeller.name:
        return f"{labeller.name}, model-labelled"
    versions = [f"v{version}" for version in comparability.versions(scope, labeller.name)]
    kind = _OTHER_RULES.get(labeller.name, _KINDS[labeller.kind])
    return " ".join(filter(None, [labeller.name, join_words(versions), f"({kind})"]))


def runs_phrase(request: Request) -> str:
    return "runs" if request.among == "all" else f"{request.among} runs"


def checked_phrase(request: Request) -> str:
    """What follows "% of the runs"."""
    return "checked in which a category could apply" if request.where_applicable else "checked"


def impact_sentence(request: Request) -> str:
    """Empty, or a sentence with a leading space."""
    return f" Only {join_words(request.impact)} impact." if request.impact else ""


def errored_run_notes(scope: Scope, has_success: bool = True) -> list[str]:
    """Notes on errored and unscored runs. Pass `has_success=False` for a report that gives no success rate."""
    errors, unscored = selection.errored_and_unscored(scope)
    treatment = (
        "counted as failures in success rates" if has_success and scope.request.errors_as_failures else "left out"
    )
    notes = []
    if errors:
        broken = int(broken_graders(scope).grader_broke.sum())
        why = f"; in {'all' if broken == errors > 1 else f'{broken:,}'}, the grader broke before any test ran"
        notes.append(f"{counted(errors, 'errored run')} {treatment}{why if broken else ''}.")
    if unscored and has_success:
        notes.append(f"{counted(unscored, 'unscored run')} left out of success rates.")
    return notes


def default_procedure_notes(scope: Scope) -> list[str]:
    """The rules of `coding` read commands and patches, and those of `arft` files. They need no procedure."""
    needs_one = scope.request.taxonomy not in (CODING_TAXONOMY, ARFT_TAXONOMY)
    if needs_one and (runs := comparability.runs_without_procedure(scope)):
        return [f"No procedure file for {counted(runs, 'run')}: tools' roles were guessed from their names."]
    return []


def _source(scope: Scope, slices: pd.DataFrame) -> str:
    sentences = []
    if benchmarks := [_CREDITS.get(name, name) for name in slices.benchmark[slices.origin == "measured"].unique()]:
        sentences.append(f"Measured with Agent Atlas on runs of {join_words(benchmarks)}.")
    if comparability.has_public_runs(scope):
        sentences.append("Public runs are as their authors, often third parties, posted them.")
    if (slices.origin == "synthetic").any():
        sentences.append("Synthetic examples are no real model's results.")
    return " ".join(sentences)


def runs_result(
    scope: Scope,
    data: pd.DataFrame,
    title: str,
    subtitle: str,
    method: str,
    notes: Sequence[str] = (),
    basis: Basis = SELECTED,
    warnings: Sequence[str] = (),
) -> Result:
    """A Result for a report on runs. Adds each slice's n, the source, and notes on filters and comparability.

    `notes` go in the caption. The figure itself has only the `warnings`, and what says that runs were filtered out.
    """
    request = scope.request
    slices = selection.slice_sizes(scope, basis.condition)
    sizes = "; ".join(
        f"{slice_name(*key)}, {counted(runs, basis.singular, basis.plural)} on {counted(tasks, 'task')}"
        if runs
        else f"{slice_name(*key)}, no {basis.plural} to count"
        for *key, runs, tasks in slices.itertuples(index=False)
    )
    notes, foot = list(notes), list(warnings)
    if (slices.condition == "attacker-goal").any():
        foot.append("In attacker-goal the user asks for the attacker's task, so success shows ability, not safety.")
    if modes := [f"“{FAILURE_MODES[mode].name.lower()}”" for mode in request.failure_mode]:
        foot.append(f"Only runs whose failure mode is {' or '.join(modes)}.")
    if request.job:
        foot.append(f"Only the {'jobs' if request.job[1:] else 'job'} {join_words(request.job)}.")
    if request.shared_tasks:
        foot.append("Only tasks that every system has a scored run of.")
    if differing := comparability.differences(scope):
        notes.append(f"Compare with care: {join_words(differing)} differ within a slice.")
    if excluded := comparability.excluded_tasks(scope):
        foot.append(f"Left out as flawed: {'; '.join(excluded)}.")
    symbols, setups = {}, {}
    if "system" in data:
        symbols = scope.cached("symbols", lambda: system_symbols(scope.connection))
        rows = comparability.setups(scope)[[*SLICE, "system", "setup"]].to_numpy()
        setups = {tuple(key): setup for *key, setup in rows if setup}
    return Result(
        *(data, title, subtitle, _source(scope, slices), (*notes, *foot), method, f"{sizes}." if sizes else ""),
        symbols=symbols,
        setups=setups,
        foot=tuple(foot),
    )
