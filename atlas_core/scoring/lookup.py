"""Looks up the labeller, taxonomy and categories that a request names."""

import pandas as pd

from atlas_core.errors import UsageError
from atlas_core.records import Labeller
from atlas_core.scoring.scope import Scope
from atlas_core.store.catalogue import stored_labellers, stored_taxonomies
from atlas_core.taxonomy import Taxonomy


def taxonomy_named(scope: Scope, name: str) -> Taxonomy:
    known = scope.cached("taxonomies", lambda: stored_taxonomies(scope.connection))
    if name not in known:
        raise UsageError(f"There is no taxonomy {name!r}. Choose from: {', '.join(known)}.")
    return known[name]


def labeller_named(scope: Scope, name: str) -> Labeller:
    known = scope.cached("labellers", lambda: stored_labellers(scope.connection))
    if name not in known:
        raise UsageError(f"There is no labeller {name!r}. Choose from: {', '.join(known)}.")
    return known[name]


def chosen_labeller(scope: Scope) -> Labeller:
    if len(scope.request.labeller) > 1:
        raise UsageError("This report shows one labeller at a time. Give --labeller once.")
    return labeller_named(scope, (*scope.request.labeller, "rules")[0])


def rolled_up(taxonomy: Taxonomy, level: str) -> pd.DataFrame:
    """Each `member` code, with the `code` and `name` that it counts under at this level."""
    levels = list(dict.fromkeys(name for category in taxonomy.categories for name in category.groups))
    if level and level not in levels:
        raise UsageError(f"{taxonomy.name} has no level {level!r}. It has: {', '.join(levels) or 'none'}.")
    rows = []
    for category in taxonomy.categories:
        group = category.groups.get(level, "Other")
        named = (group, group.replace("_", " ").capitalize() if "_" in group else group)
        rows.append((category.code, *(named if level else (category.code, category.name))))
    return pd.DataFrame(rows, columns=["member", "code", "name"])
