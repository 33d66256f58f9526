"""The labels that a page, a command or a bundle takes, where the user has named none."""

from dataclasses import replace

from atlas_core.question import LABELLER_PREFIX
from atlas_core.scoring import agreement
from atlas_core.scoring.browse import labellers_in_use
from atlas_core.scoring.scope import Scope
from atlas_core.store.questions import asked
from atlas_core.taxonomy import CODING_TAXONOMY, DEFAULT_TAXONOMY


def default_taxonomy(scope: Scope) -> str:
    """`coding` if the selected runs are all coding runs, unless a labeller that the request names never used it."""
    request = scope.request
    for name in (*request.labeller, request.a, request.b):
        if name.startswith(LABELLER_PREFIX) and (found := asked(scope.connection).get(name)):
            return found[0].taxonomy  # the only one that it has
    used = scope.table(
        """SELECT labeller, count(*) FILTER (taxonomy = $coding) AS coding, count(*) FILTER (taxonomy = $usual) AS usual
           FROM stored_checks SEMI JOIN picked USING (run_key) GROUP BY ALL""",
        coding=CODING_TAXONOMY,
        usual=DEFAULT_TAXONOMY,
    )
    rules = used[used.labeller == "rules"]  # they check every run in the usual taxonomy, and coding runs in both
    named = used[used.labeller.isin([*request.labeller, request.a, request.b, request.reference])]
    coding = 0 < rules.coding.sum() >= rules.usual.sum() and not ((named.coding == 0) & (named.usual > 0)).any()
    return CODING_TAXONOMY if coding else DEFAULT_TAXONOMY


def with_taxonomy(scope: Scope) -> Scope:
    """The scope, with the default taxonomy if its request names none."""
    return replace(scope, request=replace(scope.request, taxonomy=scope.request.taxonomy or default_taxonomy(scope)))


def default_labels(scope: Scope, labeller: str = "") -> tuple[str, str]:
    """The rules, or else another labeller that checked a selected run, and a taxonomy that it used."""
    used = labellers_in_use(scope)
    labeller = labeller or next(iter(used.labeller), "rules")
    taxonomies, default = list(used.taxonomy[used.labeller == labeller]), default_taxonomy(scope)
    preferred = (name for name in (default, DEFAULT_TAXONOMY, *taxonomies) if name in taxonomies)
    return labeller, next(preferred, default)


def comparable_taxonomy(scope: Scope) -> str:
    """The default taxonomy, unless only in another did two labellers check the same runs."""
    used, default = labellers_in_use(scope).taxonomy, default_taxonomy(scope)
    for name in dict.fromkeys([default, DEFAULT_TAXONOMY, *used[used.duplicated()]]):
        if agreement.labellers(replace(scope, request=replace(scope.request, taxonomy=name))):
            return str(name)
    return default
