"""A methods paragraph. Each sentence is there only if the selected runs, or a figure of them, make it true."""

import re
from collections.abc import Sequence

from atlas_core.publishing.exhibits import Exhibit
from atlas_core.publishing.references import credit
from atlas_core.records import Labeller
from atlas_core.reports.captions import INTERVALS, errored_runs, listed, on_runs, who
from atlas_core.scoring import browse, comparability, selection
from atlas_core.scoring.scope import Scope
from atlas_core.text import counted

_GATED = ("corrupt", "judged-corrupt", "ranking", "violations")
_ESTIMATORS = {
    ("outcomes", "overview", "corrupt", "ranking", "cost", "attacks"): (
        "Success is the mean over tasks of each task's success rate."
    ),
    ("reliability",): (
        "pass^k is the mean over tasks of C(c,k)/C(n,k), for c successes in n trials (Yao et al., arXiv:2406.12045); "
        "tasks with fewer than k scored trials are left out."
    ),
    ("signatures", "overview"): "A run that a labeller did not check for a category is not counted for it.",
    _GATED: (
        "A success is corrupt if it violates a checked factor of Procedure-Aware Evaluation's gate (Cao, Driouich and "
        "Thomas, arXiv:2603.03116); each caption says which factors were checked."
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


def _runs(scope: Scope, version: str) -> list[str]:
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
    common = on_runs(scope, sizes, "", "", "")
    source = common.source.replace("Measured with Agent Atlas on runs of", "The measured runs are of")
    return [*sentences, source, *common.notes, *errored_runs(scope)]


def labellers_used(scope: Scope, exhibits: Sequence[Exhibit]) -> list[Labeller]:
    """Those that checked a selected run, and that a caption names, in the words of `who`."""
    captions, known = " ".join(exhibit.caption for exhibit in exhibits), browse.labellers(scope)
    return [
        known[name]
        for name in browse.labellers_in_use(scope).labeller.unique()
        if name in known and re.search(rf"(?:[:,] | and ){re.escape(name)}(?:, model-labelled| v\S| \()", captions)
    ]


def _labels(scope: Scope, exhibits: Sequence[Exhibit]) -> list[str]:
    if not (labellers := labellers_used(scope, exhibits)):
        return []
    runs = selection.runs_checked(scope)
    each = [f"{who(labeller, scope)}, on {counted(runs.get(labeller.name, 0), 'run')}" for labeller in labellers]
    sentences = [f"Labels come from: {'; '.join(each)}."]
    if judges := [labeller.name for labeller in labellers if labeller.kind == "judge"]:
        sentences.append(f"Those of {listed(judges)} are model-labelled, not labelled by people.")
    taxonomy = browse.taxonomies(scope)[scope.request.taxonomy]
    if any(credit(taxonomy) in exhibit.caption for exhibit in exhibits):
        sentences.append(credit(taxonomy))
    request = scope.request
    if any(exhibit.report in ("signatures", "overview") for exhibit in exhibits):
        sentences += [f"Failure signatures count only {request.among} runs."] * (request.among != "all")
        sentences += [f"They count only labels of {listed(request.impact)} impact."] * bool(request.impact)
    if guessed := comparability.runs_without_procedure(scope) * any(each.kind == "rules" for each in labellers):
        sentences.append(f"For {counted(guessed, 'run')}, the rules guessed tools' roles from their names.")
    return sentences


def methods(scope: Scope, exhibits: Sequence[Exhibit], version: str) -> str:
    """`exhibits` are those of the selected runs."""
    shown = {exhibit.report for exhibit in exhibits}
    estimators = [sentence for reports, sentence in _ESTIMATORS.items() if shown.intersection(reports)]
    if any(INTERVALS in exhibit.caption for exhibit in exhibits):
        estimators.append(f"Unless a caption says otherwise, i{INTERVALS[1:]}")
    return " ".join(filter(None, [*_runs(scope, version), *_labels(scope, exhibits), *estimators]))
