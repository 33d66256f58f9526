"""A methods paragraph. It has only the sentences that apply to the selected runs and their figures."""

import re
from collections.abc import Sequence

from atlas_core.publishing.figures import BundleFigure
from atlas_core.publishing.references import taxonomy_sentence
from atlas_core.records import Labeller
from atlas_core.reports.captions import INTERVALS, describe_labeller, errored_run_notes, join_words, runs_result
from atlas_core.reports.failure_modes import ONE_MODE
from atlas_core.reports.labelled import LOWER_BOUNDS
from atlas_core.scoring import browse, comparability, selection
from atlas_core.scoring.defaults import default_taxonomy
from atlas_core.scoring.scope import Scope
from atlas_core.taxonomy import CODING_TAXONOMY
from atlas_core.text import counted

_GATED = ("corrupt", "judged-corrupt", "ranking", "violations")
_ESTIMATORS = {
    ("outcomes", "overview", "failure-modes", "corrupt", "ranking", "cost", "attacks"): (
        "Success is the mean over tasks of each task's success rate."
    ),
    ("failure-modes", "overview"): ONE_MODE,
    ("reliability",): (
        "pass^k is the mean over tasks of C(c,k)/C(n,k), for c successes in n trials (Yao et al., arXiv:2406.12045); "
        "tasks with fewer than k scored trials are left out."
    ),
    ("signatures", "overview"): (
        "A run that a labeller did not check is not counted, nor is an action that the task's answer key demands."
    ),
    _GATED: (
        "The gate tests a success for the factors of Procedure-Aware Evaluation (Cao, Driouich and Thomas, "
        "arXiv:2603.03116); each caption says who checked, what was not checked, and which breaches count."
    ),
    (
        "compare",
    ): "Two sides are compared on the tasks that they share, by paired t intervals with Bonferroni's correction.",
    ("divergence", "divergence-by-system", "agreement", "agreement-matrix"): (
        "Labellers are compared by Cohen's kappa, on the items that both answered."
    ),
    ("agreement-alpha",): "Their joint agreement is Krippendorff's nominal alpha.",
    ("corrected-signatures", "corrected-corrupt"): (
        "Rates called corrected use a reference's random sample, by prediction-powered inference (Angelopoulos, Duchi "
        "and Zrnic, arXiv:2311.01453)."
    ),
}


def _run_sentences(scope: Scope, version: str) -> list[str]:
    sizes = selection.origin_sizes(scope)
    parts = [
        f"{counted(runs, f'{origin} run')} of {counted(systems, 'system')} on {counted(tasks, 'task')}"
        for origin, runs, systems, tasks, _ in sizes.itertuples(index=False)
    ]
    sentences = [f"We analysed {', and separately '.join(parts)}, with Agent Atlas {version}."]
    if (slices := int(sizes.slices.sum())) > 1:
        sentences.append(f"Systems are rated within each of {slices} slices (a benchmark, suite and condition).")
    if scope.request.pool_suites:
        sentences.append("A benchmark's suites are treated as one task set.")
    common = runs_result(scope, sizes, "", "", "")
    source = common.source.replace("Measured with Agent Atlas on runs of", "The measured runs are of")
    return [*sentences, source, *common.notes, *errored_run_notes(scope)]


def labellers_used(scope: Scope, figures: Sequence[BundleFigure]) -> list[Labeller]:
    """The labellers that checked a selected run and that a caption names, as `describe_labeller` writes them."""
    captions, known = " ".join(figure.caption for figure in figures), browse.labellers(scope)
    return [
        known[name]
        for name in browse.labellers_in_use(scope).labeller.unique()
        if name in known and re.search(rf"(?:[:;,] | and ){re.escape(name)}(?:, model-labelled| v\S| \()", captions)
    ]


def _label_sentences(scope: Scope, figures: Sequence[BundleFigure]) -> list[str]:
    if not (labellers := labellers_used(scope, figures)):
        return []
    runs = selection.runs_checked(scope)
    each = [
        f"{describe_labeller(labeller, scope)}, on {counted(runs.get(labeller.name, 0), 'run')}"
        for labeller in labellers
    ]
    sentences = [f"Labels come from: {'; '.join(each)}."]
    if any(LOWER_BOUNDS in figure.caption for figure in figures):
        sentences.append(LOWER_BOUNDS)
    if judges := [labeller.name for labeller in labellers if labeller.kind == "judge"]:
        sentences.append(f"Those of {join_words(judges)} are model-labelled, not labelled by people.")
    for credit in map(taxonomy_sentence, browse.taxonomies(scope).values()):
        if any(credit in figure.caption for figure in figures):
            sentences.append(credit)
    request = scope.request
    if any(figure.report in ("signatures", "overview") for figure in figures):
        if request.among != "all":
            sentences.append(f"Failure signatures count only {request.among} runs.")
        if request.impact:
            sentences.append(f"They count only labels of {join_words(request.impact)} impact.")
    guessed = comparability.runs_without_procedure(scope)
    if guessed and default_taxonomy(scope) != CODING_TAXONOMY and any(each.kind == "rules" for each in labellers):
        sentences.append(f"For {counted(guessed, 'run')}, the rules guessed tools' roles from their names.")
    return sentences


def methods_paragraph(scope: Scope, figures: Sequence[BundleFigure], version: str) -> str:
    """`figures` are the bundle's figures of the selected runs."""
    shown = {figure.report for figure in figures}
    estimators = [sentence for reports, sentence in _ESTIMATORS.items() if shown.intersection(reports)]
    if any(INTERVALS in figure.caption for figure in figures):
        estimators.append(f"Unless a caption says otherwise, i{INTERVALS[1:]}")
    return " ".join(filter(None, [*_run_sentences(scope, version), *_label_sentences(scope, figures), *estimators]))
