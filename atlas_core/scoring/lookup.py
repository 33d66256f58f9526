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
    """The one labeller that the request names, by default `rules`."""
    if len(scope.request.labeller) > 1:
        raise UsageError("This report shows one labeller at a time. Give --labeller once.")
    return labeller_named(scope, scope.request.labeller[0] if scope.request.labeller else "rules")


def rolled_up(taxonomy: Taxonomy, level: str) -> pd.DataFrame:
    """A row for each category (`member`), with the `code` and `name` of its group at this level, or else its own."""
    levels = list(dict.fromkeys(name for category in taxonomy.categories for name in category.groups))
    if level and level not in levels:
        raise UsageError(f"{taxonomy.name} has no level {level!r}. It has: {', '.join(levels) or 'none'}.")
    rows = []
    for category in taxonomy.categories:
        group = category.groups.get(level, "Other")
        named = (group, group.replace("_", " ").capitalize() if "_" in group else group)
        rows.append((category.code, *(named if level else (category.code, category.name))))
    return pd.DataFrame(rows, columns=["member", "code", "name"])


def category_columns(scope: Scope) -> pd.DataFrame:
    """The `code` and `name` of each category of the request's taxonomy, or of each group at its level."""
    rollup = rolled_up(taxonomy_named(scope, scope.request.taxonomy), scope.request.level)
    return rollup[["code", "name"]].drop_duplicates()
