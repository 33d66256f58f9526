"""The labels that a page opens with, where the user has named none. A bundle takes the same."""

from dataclasses import replace

from atlas_core.scoring import agreement
from atlas_core.scoring.browse import labellers_in_use
from atlas_core.scoring.scope import Scope
from atlas_core.taxonomy import DEFAULT_TAXONOMY


def default_labels(scope: Scope, labeller: str = "") -> tuple[str, str]:
    """The rules, or else another labeller that checked a selected run, and a taxonomy that it used."""
    used = labellers_in_use(scope)
    labeller = labeller or next(iter(used.labeller), "rules")
    taxonomies = list(used.taxonomy[used.labeller == labeller])
    return labeller, DEFAULT_TAXONOMY if DEFAULT_TAXONOMY in taxonomies or not taxonomies else taxonomies[0]


def comparable_taxonomy(scope: Scope) -> str:
    """The usual taxonomy, unless only in another did two labellers check the same runs."""
    used = labellers_in_use(scope).taxonomy
    for name in dict.fromkeys([DEFAULT_TAXONOMY, *used[used.duplicated()]]):
        if agreement.labellers(replace(scope, request=replace(scope.request, taxonomy=name))):
            return str(name)
    return DEFAULT_TAXONOMY
