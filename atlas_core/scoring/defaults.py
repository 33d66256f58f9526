"""The labels that a page, a command or a bundle takes, where the user has named none."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from atlas_core.question import LABELLER_PREFIX, Question
from atlas_core.records import BUILT_IN_LABELLERS, SLICE
from atlas_core.scoring import agreement
from atlas_core.scoring.browse import RunFilter, labellers_in_use, only_research_runs
from atlas_core.scoring.cells import AMONG
from atlas_core.scoring.checks import check_counts
from atlas_core.scoring.covering import default_rank, labeller_cover, ranked_labellers
from atlas_core.scoring.lookup import chosen_labeller, labeller_named, taxonomy_named
from atlas_core.scoring.questions import latest_labeller
from atlas_core.scoring.scope import SLICE_KEYS, Scope
from atlas_core.scoring.selection import slices_of
from atlas_core.store.questions import asked
from atlas_core.taxonomy import ARFT_TAXONOMY, CODING_TAXONOMY, DEFAULT_TAXONOMY, QUESTION_PREFIX

_OPENS_FILES = "research judge "


def default_taxonomy(scope: Scope) -> str:
    """`arft` for research runs and `coding` for coding runs, unless a labeller that is named never used it."""
    request = scope.request
    for name in (*request.labeller, request.a, request.b):
        if name.startswith(LABELLER_PREFIX) and (found := asked(scope.connection).get(name)):
            return found[0].taxonomy  # the only one that it has
    used: dict[str, Counter[str]] = defaultdict(Counter)
    for each in check_counts(scope).itertuples():
        used[each.labeller][each.taxonomy] += each.checks
    named = [used[name] for name in (*request.labeller, request.a, request.b, request.reference) if name in used]
    if only_research_runs(scope) and all(checks[ARFT_TAXONOMY] for checks in named):
        return ARFT_TAXONOMY
    rules = used["rules"]  # they check every run in the usual taxonomy, and coding runs in both
    only_usual = any(checks[DEFAULT_TAXONOMY] and not checks[CODING_TAXONOMY] for checks in named)
    coding = 0 < rules[CODING_TAXONOMY] >= rules[DEFAULT_TAXONOMY] and not only_usual
    return CODING_TAXONOMY if coding else DEFAULT_TAXONOMY


def with_taxonomy(scope: Scope) -> Scope:
    """The scope, with the default taxonomy if its request names none."""
    return replace(scope, request=replace(scope.request, taxonomy=scope.request.taxonomy or default_taxonomy(scope)))


def _best_of(candidates: pd.DataFrame, categories: int) -> str:
    """From one slice's `ranked_labellers`. One that looked for few of the categories would leave the heatmap empty."""
    totals = candidates.groupby(["rank", "labeller"]).checked.sum().reset_index()
    names = totals.sort_values(["rank", "checked"], ascending=[True, False], kind="stable").labeller
    broad = (candidates.labeller == "rules") | (2 * candidates.codes >= categories)
    covered = candidates[(candidates.cover != "") & candidates.even & broad].labeller.value_counts()
    for name in names:
        if covered.get(name) == candidates.system.nunique():
            return str(name)
    return "rules" if "rules" in set(names) else str(totals.labeller[totals.checked.idxmax()])


def _best_for_research(scope: Scope, cover: pd.DataFrame) -> str:
    """From one slice's `labeller_cover`. Of judges, the one that opens the files leads, even if it missed some runs.

    Rules look for few of ARFT's patterns, so they come last. Hints are better than an empty figure.
    """
    totals = cover.groupby("labeller").agg(checked=("checked", "sum"), codes=("codes", "max"))
    answered = totals.checked * totals.codes

    def order(name: str) -> tuple[bool, bool, int | None, bool, int]:
        rank = default_rank(labeller_named(scope, name))
        little = 2 * answered[name] < answered.max()
        return rank is None, little, rank, not name.startswith(_OPENS_FILES), -answered[name]

    return str(min(totals.index[::-1], key=order))  # reversed, so that a later version wins a tie


def latest_wording(scope: Scope) -> str:
    """The labeller of the question's latest version with answers. Empty if the taxonomy is no question's."""
    if not scope.request.taxonomy.startswith(QUESTION_PREFIX):
        return ""
    return latest_labeller(scope, Question(scope.request.taxonomy.removeprefix(QUESTION_PREFIX), ""))


def best_labellers(scope: Scope) -> pd.DataFrame:
    """Each slice with its heatmap's `labeller`: the one named, or else the best that covers all its labelled systems.

    Where none does, it is the rules, or without them whoever checked most runs. A question has its latest wording.
    """
    request = scope.request
    slices = slices_of(scope)
    if request.labeller:
        return slices.assign(labeller=chosen_labeller(scope).name)
    if latest := latest_wording(scope):
        return slices.assign(labeller=latest)
    counts = check_counts(scope)
    others = set(counts.labeller[counts.taxonomy == request.taxonomy]).difference(BUILT_IN_LABELLERS)
    if request.taxonomy == ARFT_TAXONOMY:
        cover = labeller_cover(scope, [request.taxonomy], AMONG[request.among])
        best = {key: _best_for_research(scope, part) for key, part in cover.groupby(SLICE)}
    elif not others:  # the usual case, which needs no count of each run
        return slices.assign(labeller="rules")
    else:
        categories = len(taxonomy_named(scope, request.taxonomy).codes)
        candidates = ranked_labellers(scope, [request.taxonomy], AMONG[request.among])
        best = {key: _best_of(part, categories) for key, part in candidates.groupby(SLICE)}
    # A slice that nobody checked adds no second labeller. A taxonomy that only one labeller uses opens on that one.
    used = set(best.values()) or set(labeller_cover(scope, [request.taxonomy], "true").labeller)
    otherwise = used.pop() if len(used) == 1 else "rules"
    return slices.assign(labeller=[best.get(key, otherwise) for key in slices.itertuples(index=False, name=None)])


def labelled_scopes(scope: Scope) -> list[Scope]:
    """For each of the `best_labellers`, the scope of its slices with a request that names it."""
    best, scopes = best_labellers(scope), []
    for name, slices in best.groupby("labeller"):
        own = replace(scope, request=replace(scope.request, labeller=(str(name),)))
        keys = [" ".join(key) for key in slices[SLICE].itertuples(index=False)]
        some = f"concat_ws(' ', {SLICE_KEYS}) IN $slices"
        scopes.append(own.narrowed(some, slices=keys) if len(slices) < len(best) else own)
    return scopes or [scope]


def from_each(scopes: Sequence[Scope], query: Callable[[Scope], pd.DataFrame]) -> pd.DataFrame:
    """The rows that the query gives for the `labelled_scopes`, by slice, each with its `labeller`."""
    parts = [query(scope).assign(labeller=chosen_labeller(scope).name) for scope in scopes]
    return pd.concat(parts).sort_values(SLICE, kind="stable", ignore_index=True)


def of_cell(scope: Scope, cell: RunFilter) -> Scope:
    """For the runs behind a cell: the scope, naming its heatmap's labeller if the system's slices all have one."""
    if not cell.code or scope.request.labeller:
        return scope
    scopes = labelled_scopes(scope)
    if cell.system and len(scopes) > 1:
        scopes = [each for each in scopes if cell.system in set(each.table("SELECT system FROM system_names").system)]
    return scopes[0] if len(scopes) == 1 else scope


def default_labels(scope: Scope, labeller: str = "") -> tuple[str, str]:
    """The rules, or else another labeller that checked a selected run, and a taxonomy that it used.

    For research runs, it is the best labeller of ARFT's patterns.
    """
    used, default = labellers_in_use(scope), default_taxonomy(scope)
    if default == ARFT_TAXONOMY and not labeller and len(cover := labeller_cover(scope, [default], "true")):
        labeller = _best_for_research(scope, cover)
    labeller = labeller or next(iter(used.labeller), "rules")
    taxonomies = list(used.taxonomy[used.labeller == labeller])
    preferred = (name for name in (default, DEFAULT_TAXONOMY, *taxonomies) if name in taxonomies)
    return labeller, next(preferred, default)


def comparable_taxonomy(scope: Scope) -> str:
    """The default taxonomy, unless only in another did two labellers check the same runs."""
    used, default = labellers_in_use(scope).taxonomy, default_taxonomy(scope)
    for name in dict.fromkeys([default, DEFAULT_TAXONOMY, *used[used.duplicated()]]):
        if agreement.labellers(replace(scope, request=replace(scope.request, taxonomy=name))):
            return str(name)
    return default
