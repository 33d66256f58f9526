"""The published ARFT hits as a sunburst, for exploring."""

import pandas as pd
import plotly.graph_objects as go

from atlas_core.figures import theme
from atlas_core.figures.text_metrics import wrap

_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777"]  # Okabe and Ito


def arft_sunburst(table: pd.DataFrame, level: str) -> go.Figure:
    """Patterns around their stage or root cause, from the pattern-level `arft` report."""
    patterns = table.groupby([level, "code", "name"], as_index=False).hits.sum()
    groups = patterns.groupby(level).hits.sum()
    total = f"{groups.sum():,} hits<br>published"
    figure = go.Figure(
        go.Sunburst(
            ids=["all", *groups.index, *patterns.code],
            labels=[total, *("<br>".join(wrap(name, 50)) for name in groups.index), *patterns.code],
            parents=["", *["all"] * len(groups), *patterns[level]],
            values=[groups.sum(), *groups, *patterns.hits],
            customdata=["All patterns", *groups.index, *patterns.name],
            hovertemplate="%{customdata}<br>%{value:,} hits, %{percentRoot:.1%} of all<extra></extra>",
            branchvalues="total",
        )
    )
    figure.update_layout(
        sunburstcolorway=_COLOURS, height=640, margin=dict.fromkeys("tlrb", 4), font={"family": theme.FONT, "size": 13}
    )
    return figure
