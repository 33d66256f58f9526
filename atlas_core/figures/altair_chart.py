"""A figure as an Altair chart, for Python's users. Pages and files take its plain spec, and never load Altair."""

import re
from typing import Any

import altair as alt
import vl_convert

from atlas_core.errors import UsageError
from atlas_core.figures.canvas import Canvas
from atlas_core.figures.export import FILE_TYPES
from atlas_core.files.address_space import address_space_limit


class NotebookChart(alt.LayerChart):
    """Shows as a picture. Altair's default loads scripts from the web, and is blank offline and on GitHub.

    Vega draws it in V8, which would end a process whose address space is limited.
    """

    def save(self, fp: Any, format: Any = None, *args: Any, **kwds: Any) -> None:
        if address_space_limit() and (format or str(fp).rpartition(".")[2]) in FILE_TYPES:
            raise UsageError("Altair cannot save a picture under `ulimit -v`. Use `Atlas.save_figure`, which can.")
        super().save(fp, format, *args, **kwds)

    def _repr_mimebundle_(self, *args: Any, **kwds: Any) -> Any:
        if alt.renderers.active != "default" or address_space_limit():
            return super()._repr_mimebundle_(*args, **kwds)
        # Vega draws it, since the user may have changed it. Its units are points, where a bare length is a pixel.
        svg = vl_convert.vegalite_to_svg(self.to_dict(validate=False), allowed_base_urls=[])
        return {"image/svg+xml": re.sub(r'( (?:width|height)="[^"]*)', r"\1pt", svg, count=2)}


def altair_chart(canvas: Canvas) -> alt.LayerChart:
    spec = canvas.spec()
    layers = [
        alt.Chart(alt.NamedData(**layer.pop("data")), alt.FacetedEncoding(**layer.pop("encoding")), **layer)
        for layer in spec.pop("layer")
    ]
    return NotebookChart(layer=layers, **spec)
