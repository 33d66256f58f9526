"""Reports on whether two labellers see the same failures."""

import pandas as pd

from atlas_core.figures.agreement import draw_agreement, draw_alpha, draw_by_category, draw_drop, draw_matrix
from atlas_core.figures.divergence import draw_confusion, draw_divergence, draw_divergence_by_system, draw_overlap
from atlas_core.reports.base import Report, Result
from atlas_core.reports.captions import INTERVALS, describe_labeller, join_words, runs_result
from atlas_core.reports.failures import taxonomy_credit
from atlas_core.reports.options import RUNS_WITHOUT_SUCCESS, SYSTEMS
from atlas_core.scoring import agreement, divergence
from atlas_core.scoring.lookup import labeller_named
from atlas_core.scoring.ratings import category_names, only_rated_runs
from atlas_core.scoring.scope import Scope
from atlas_core.taxonomy import ARFT_TAXONOMY

_METHOD = (
    "Only items that the compared labellers answered count, and only categories that they all looked for. "
    "Runs stand in for steps where a labeller labels only whole runs; "
    "where steps are compared, a label on a whole run does not count."
)
_HIGHEST = "Each item counts under its highest-impact category, or none."
_ONE_PATTERN = "A run counts under only one of its patterns, so this is not the paper's agreement by pattern."
_RESAMPLED = (
    "Intervals are 95%, from 2,000 seeded resamples of tasks, or in closed form where few tasks show an outcome; "
    "under 10 tasks none is given."
)
_BARS = "Bars: 95% intervals."
_MAX_NAMED = 4


def _agreement_result(
    scope: Scope,
    data: pd.DataFrame,
    compared: pd.DataFrame,
    title: str,
    subtitle: str,
    method: str,
    min_labellers: int | None = None,
) -> Result:
    """`compared` has, for each row of `data`, the labellers that it compares. By default all must have answered."""
    request, names = scope.request, list(compared.melt().value.dropna().unique())
    named = (
        f"Labellers: {join_words([describe_labeller(labeller_named(scope, name), scope) for name in names]) or 'none'}."
    )
    method = f"{_METHOD} {method} {taxonomy_credit(scope)}"
    if len(names) > _MAX_NAMED:
        method, named = f"{named} {method}", f"{len(names)} labellers."
    level = f", by {request.level.replace('_', ' ')}" if request.level else ""
    subtitle += f" {named} Taxonomy: {request.taxonomy}{level}."
    if not data.empty and data.origin.notna().all():
        by_unit = {unit: part.drop_duplicates().to_numpy().tolist() for unit, part in compared.groupby(data.unit)}
        scope = only_rated_runs(scope, by_unit, min_labellers)
    uneven = len(compared.drop_duplicates()) > 1 and data.n.nunique() > 1
    notes = ["Each pair rests only on those of the runs that both checked."] if uneven else []
    one_of_many = request.taxonomy == ARFT_TAXONOMY and _HIGHEST in method
    return runs_result(scope, data, title, subtitle, method, notes, warnings=[_ONE_PATTERN] if one_of_many else [])


def _divergence_result(scope: Scope, data: pd.DataFrame, title: str, subtitle: str, pooled: bool) -> Result:
    method = f"{_HIGHEST} {INTERVALS} Kappa's interval comes from 2,000 seeded resamples of tasks."
    result = _agreement_result(scope, data, data[["a", "b"]], title, subtitle, method)
    return result.with_slices_in_subtitle() if pooled and not data.empty else result


def _divergence(scope: Scope) -> Result:
    return _divergence_result(scope, divergence.divergence(scope), "Divergence between labellers", _BARS, True)


def _by_system(scope: Scope) -> Result:
    data = divergence.divergence_by_system(scope)
    return _divergence_result(scope, data, "Divergence between labellers, by system", _BARS, False)


def _confusion(scope: Scope) -> Result:
    data = divergence.confusion(scope)
    names = category_names(scope)
    data = data.assign(
        name_a=data.code_a.map(names), name_b=data.code_b.map(names), order_b=data.code_b.map(list(names).index)
    )
    sides = "" if data.empty else f"Rows: {data.a.iloc[0]}. Columns: {data.b.iloc[0]}. "
    return _divergence_result(
        scope, data, "Confusion matrix", f"{sides}Cells are counts, shaded by their share of the row.", True
    )


def _overlap(scope: Scope) -> Result:
    data, title = agreement.overlap(scope), "What each labeller found"
    subtitle = f"Bars: {next(iter(data.unit), 'item')}s given each category, by one labeller or by both."
    method = (
        "An item counts under every category that it was given, whatever the impact. Neither labeller is the truth."
    )
    return _agreement_result(scope, data, data[["a", "b"]], title, subtitle, method).with_slices_in_subtitle()


def _reference_sentence(data: pd.DataFrame) -> str:
    return "" if data.empty or pd.isna(data.reference.iloc[0]) else f"Reference: {data.reference.iloc[0]}. "


def _agreement(scope: Scope) -> Result:
    data, title = agreement.agreement(scope), "Agreement with a reference"
    names, method = data[["reference", "labeller"]], f"{_HIGHEST} {_RESAMPLED}"
    return _agreement_result(
        scope, data, names, title, _reference_sentence(data) + _BARS, method
    ).with_slices_in_subtitle()


def _by_category(scope: Scope) -> Result:
    data, title = agreement.by_category(scope), "Precision and recall by category"
    method = f"An item counts under every category that it was given. {_RESAMPLED}"
    names = data[["reference", "labeller"]]
    return _agreement_result(
        scope, data, names, title, _reference_sentence(data) + _BARS, method
    ).with_slices_in_subtitle()


def _matrix(scope: Scope) -> Result:
    data, title = agreement.matrix(scope), "Agreement of every pair"
    method = f"{_HIGHEST} {_RESAMPLED}"
    return _agreement_result(
        scope, data, data[["a", "b"]], title, "Cells: Cohen's kappa.", method
    ).with_slices_in_subtitle()


def _alpha(scope: Scope) -> Result:
    data, title = agreement.alpha(scope), "Agreement of all labellers together"
    subtitle = f"Nominal alpha, over the items that two or more answered. {_BARS}"
    names = pd.DataFrame([agreement.compared_labellers(scope)] * len(data))
    method = f"{_HIGHEST} {_RESAMPLED}"
    return _agreement_result(scope, data, names, title, subtitle, method, min_labellers=2).with_slices_in_subtitle()


def _drop(scope: Scope) -> Result:
    data, title = agreement.drop(scope), "Accuracy with and without the taxonomy"
    names = data[["reference", "aware", "blind"]]
    subtitle = _reference_sentence(data)
    subtitle += f"Accuracy is agreement with the reference, on items that all three answered. {_BARS}"
    method = f"{_HIGHEST} The drop is paired: aware less blind, on the same items. {_RESAMPLED}"
    result = _agreement_result(scope, data, names, title, subtitle, method)
    return result.with_slices_in_subtitle() if data.n.any() else result


_COMPARED = ("labeller", "a", "b", "taxonomy", "level", "unit")
_NAMED_PAIR = {"labeller": ("a", "b")}
_LABELLERS = RUNS_WITHOUT_SUCCESS.plus(*_COMPARED)
_PAIRS = _LABELLERS.plus(overridden_by=_NAMED_PAIR)
REPORTS = (
    Report(
        "agreement",
        "Each labeller's raw agreement and kappa against a reference.",
        _LABELLERS.plus("reference"),
        _agreement,
        draw_agreement,
    ),
    Report(
        "agreement-by-category",
        "Precision, recall and F1 against a reference.",
        _LABELLERS.plus("reference"),
        _by_category,
        draw_by_category,
    ),
    Report("agreement-matrix", "Raw agreement and kappa of every pair of labellers.", _LABELLERS, _matrix, draw_matrix),
    Report("agreement-alpha", "Krippendorff's alpha of several labellers.", _LABELLERS, _alpha, draw_alpha),
    Report(
        "aware-blind-drop",
        "The accuracy that a labeller loses without the taxonomy.",
        _PAIRS.plus("reference"),
        _drop,
        draw_drop,
    ),
    Report("divergence", "How often each pair of labellers differs, with kappa.", _PAIRS, _divergence, draw_divergence),
    Report(
        "divergence-by-system",
        "The same for one pair, by system.",
        SYSTEMS.plus(*_COMPARED, overridden_by=_NAMED_PAIR),
        _by_system,
        draw_divergence_by_system,
    ),
    Report("confusion", "Steps by two labellers' answers.", _PAIRS, _confusion, draw_confusion),
    Report("overlap", "By category, what two labellers both found, and each alone.", _PAIRS, _overlap, draw_overlap),
)
