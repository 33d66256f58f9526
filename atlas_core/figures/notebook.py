"""A chart that shows in any notebook."""

from typing import Any

import altair as alt


class NotebookChart(alt.LayerChart):
    """Shows as a picture. Altair's default loads scripts from the web, and is blank offline and on GitHub."""

    def _repr_mimebundle_(self, *args: Any, **kwds: Any) -> Any:
        from atlas_core.figures.export import chart_bytes

        if alt.renderers.active != "default":
            return super()._repr_mimebundle_(*args, **kwds)
        return {"image/svg+xml": chart_bytes(self, "svg").decode()}
