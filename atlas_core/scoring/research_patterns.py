"""ARFT's patterns in research runs: the signatures, with what their figure sets around them."""

from dataclasses import replace

import pandas as pd

from atlas_core.request import Request
from atlas_core.scoring import published
from atlas_core.scoring.frames import left_join
from atlas_core.scoring.lookup import rolled_up, taxonomy_named
from atlas_core.scoring.scope import SYSTEM_IN_SLICE, Scope
from atlas_core.scoring.signatures import signatures
from atlas_core.taxonomy import ARFT_GRADES, ARFT_TAXONOMY

STAGE = "stage"
OF_STAGE = ("flagged", "n", "rate", "low", "high", "note")


def shows_patterns(request: Request) -> bool:
    """True if the request's heatmap is the figure of ARFT's stages and patterns."""
    return request.taxonomy == ARFT_TAXONOMY and not request.level and request.measure == "rate"


def heatmap_table(scope: Scope) -> pd.DataFrame:
    """The `signatures`. Where the request `shows_patterns`, each row also has:

    stage, and `stage_` before each of `OF_STAGE`: the system's runs that show any pattern of the row's stage.
    hits: its runs with a hit of the pattern, whatever impact was asked for, since the paper counts only those.
    published_hits, published_n: the paper's trajectories with a hit, of all its models together.
    """
    table, request = signatures(scope), scope.request
    if not shows_patterns(request):
        return table
    stages = rolled_up(taxonomy_named(scope, ARFT_TAXONOMY), STAGE).set_index("member").code
    table[STAGE] = table.code.map(stages)

    by_stage = signatures(replace(scope, request=replace(request, level=STAGE)))
    names = {"code": STAGE} | {name: f"stage_{name}" for name in OF_STAGE}
    by_stage = by_stage[[*SYSTEM_IN_SLICE, *names]].rename(columns=names)
    table = left_join(table, by_stage, [*SYSTEM_IN_SLICE, STAGE])

    hits = signatures(replace(scope, request=replace(request, impact=(ARFT_GRADES["hit"],))))
    table["hits"] = hits.flagged.where(table[STAGE].notna())

    paper = published.arft(replace(scope, request=Request())).groupby("code")[["hits", "n"]].sum()
    return left_join(table, paper.astype("Int64").add_prefix("published_").reset_index(), ["code"])
