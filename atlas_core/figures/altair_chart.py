"""A figure as an Altair chart, for Python's users. Pages and files take its plain spec, and never load Altair."""

from typing import Any

import altair as alt

from atlas_core.figures.canvas import Canvas
from atlas_core.figures.export import figure_bytes


class NotebookChart(alt.LayerChart):
    """Shows as a picture. Altair's default loads scripts from the web, and is blank offline and on GitHub."""

    def _repr_mimebundle_(self, *args: Any, **kwds: Any) -> Any:
        if alt.renderers.active != "default":
            return super()._repr_mimebundle_(*args, **kwds)
        return {"image/svg+xml": figure_bytes(self.to_dict(validate=False), "svg").decode()}


def altair_chart(canvas: Canvas) -> alt.LayerChart:
    spec = canvas.spec()
    layers = [
        alt.Chart(alt.NamedData(**layer.pop("data")), alt.FacetedEncoding(**layer.pop("encoding")), **layer)
        for layer in spec.pop("layer")
    ]
    return NotebookChart(layer=layers, **spec)
