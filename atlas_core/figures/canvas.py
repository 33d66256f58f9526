"""Builds a Vega-Lite chart from marks (shapes and text) at exact positions.

Vega-Lite sizes a chart around its labels, so it cannot promise a column's exact width, and it has no
hatching. Placing the marks ourselves gives both, and the same picture on screen and on paper.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from atlas_core.figures import theme
from atlas_core.figures.text_metrics import printable, text_width, wrap

PICK = "pick"  # the selection that a click sets, and its one field
Glyph = Callable[[float, float], None]  # draws a legend's symbol, centred on (x, y)
SYMBOL_WIDTH = 9.0
_HATCH_GAP = 4.0
_LENGTHS = ("x", "y", "x2", "y2", "strokeWidth")


class Canvas:
    """Collects shapes and text from top to bottom, and turns them into one layered chart. Lengths are points."""

    def __init__(self, width: float, symbols: Mapping[str, tuple[int, int]] | None = None) -> None:
        self.width = width
        self.symbols = symbols or {}  # each system's colour and shape, as indexes into the theme's lists
        self.left, self.right = theme.MARGIN, width - theme.MARGIN
        self.y = theme.MARGIN  # the top of the free space
        self.notes: list[str] = []  # what the drawing could not fit, for the foot of the figure
        self.setups: Mapping[tuple[str, ...], str] = {}  # by slice and system, where a slice's systems differ
        self.slice_notes: Mapping[tuple[str, ...], str] = {}  # drawn under a slice's heading
        self.keeps_order = False  # the user chose the systems' order, so those of one setup are not moved together
        self.headings: dict[str, str] = {}  # by row key, the heading of its group, such as a system's setup
        self._layers: dict[tuple[Any, ...], list[dict[str, Any]]] = {}

    def _add(self, layer: tuple[Any, ...], **mark: Any) -> None:
        self._layers.setdefault(layer, []).append(mark)

    def rect(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        self._add((0, "rect"), x=x, y=y, x2=x + width, y2=y + height, fill=fill)

    def line(
        self, x: float, y: float, x2: float, y2: float, colour: str, width: float = 0.5, dashed: bool = False
    ) -> None:
        self._add((1, "rule", dashed), x=x, y=y, x2=x2, y2=y2, stroke=colour, strokeWidth=width)

    def hatch(self, x: float, y: float, width: float, height: float, colour: str = theme.HATCH) -> None:
        for n in range(1, int((width + height) / _HATCH_GAP) + 1):
            reach = n * _HATCH_GAP
            start = (x + max(0, reach - height), y + min(reach, height))
            self.line(*start, x + min(reach, width), y + max(0, reach - width), colour, 0.3)

    def point(self, x: float, y: float, colour: str, shape: str = "circle", hollow: bool = False) -> None:
        fill = theme.WHITE if hollow else colour
        self._add((2, "point"), x=x, y=y, shape=shape, stroke=colour, fill=fill, strokeWidth=0.8, size=17)

    def colour_of(self, system: str) -> str:
        return theme.SYSTEM_COLOURS[self.symbols[system][0]] if system in self.symbols else theme.BLUE

    def symbol(self, x: float, y: float, system: str) -> None:
        """The system's own symbol. Its outline keeps the pale colours visible."""
        shape, fill = theme.SYSTEM_SHAPES[self.symbols.get(system, (0, 0))[1]], self.colour_of(system)
        self._add((2, "point"), x=x, y=y, shape=shape, stroke=theme.INK, fill=fill, strokeWidth=0.3, size=26)

    def system_paragraph(self, system: str, text: str) -> None:
        """A paragraph, led by the system's symbol if it has one."""
        indent = SYMBOL_WIDTH if system in self.symbols else 0.0
        if indent:
            self.symbol(self.left + 3, self.y + 4, system)
        self.left += indent
        self.paragraph(text)
        self.left -= indent

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: str = "left",
        colour: str = theme.INK,
        size: float = theme.TEXT,
        bold: bool = False,
        angle: int = 0,
    ) -> None:
        """`y` is the middle of the line."""
        self._add((3, "text", align, bold, angle, size), x=x, y=y, text=printable(text), fill=colour)

    def hover_area(
        self, x: float, y: float, width: float, height: float, tip: str, pick: Mapping[str, str] | None = None
    ) -> None:
        """An area with a tooltip, which a click reports as `pick`."""
        area = {"x": x, "y": y, "x2": x + width, "y2": y + height}
        self._add((4, "target"), **area, tip=printable(tip), pick=json.dumps(pick) if pick else "")

    def paragraph(self, text: str, colour: str = theme.INK, size: float = theme.TEXT, bold: bool = False) -> None:
        for line in wrap(text, self.right - self.left, size, bold) if text else ():
            self.text(self.left, self.y + size * 0.6, line, colour=colour, size=size, bold=bold)
            self.y += size * 1.22

    def legend(self, entries: Sequence[tuple[Glyph, str]]) -> None:
        x = self.left
        for glyph, label in entries:
            width = 12 + text_width(label)
            if x > self.left and x + width > self.right:
                x, self.y = self.left, self.y + 10
            glyph(x + 4.5, self.y + 5)
            self.text(x + 12, self.y + 5, label)
            x += width + 9
        self.y += 11

    def swatch(self, fill: str, hatched: bool = False) -> Glyph:
        def draw(x: float, y: float) -> None:
            self.rect(x - 4.5, y - 3.5, 9, 7, fill)
            if hatched:
                self.hatch(x - 4.5, y - 3.5, 9, 7, theme.MUTED)

        return draw

    def spec(self, zoom: float = 1.0, clickable: bool = False) -> dict[str, Any]:
        """Vega-Lite. At zoom 1, a unit is a point. The dashboard zooms in, to be read on a screen."""
        layers, datasets, params = [], {}, []
        for n, (layer, marks) in enumerate(sorted(self._layers.items())):
            if layer[1] != "target" or clickable:
                datasets[f"marks_{n}"] = [_zoomed(mark, zoom) for mark in marks]
                layers.append({"data": {"name": f"marks_{n}"}, **_layer(layer, marks[0], zoom)})
            if layer[1] == "target" and clickable:
                select = {"type": "point", "fields": [PICK], "toggle": False}
                params.append({"name": PICK, "select": select, "views": [layers[-1]["name"]]})
        return {
            "layer": layers,
            "datasets": datasets,
            **({"params": params} if params else {}),
            "width": round(self.width * zoom, 2),
            "height": round((self.y + theme.MARGIN) * zoom),
            "autosize": {"type": "none"},
            "padding": dict.fromkeys(("left", "top", "right", "bottom"), 0),
            "background": theme.WHITE,
            "usermeta": {"embedOptions": {"renderer": "svg"}},  # which, unlike a canvas, shrinks to fit a page
            "config": {"view": {"stroke": None}, "font": theme.FONT},
        }


def _zoomed(mark: dict[str, Any], zoom: float) -> dict[str, Any]:
    zoomed = {name: round(float(value) * zoom, 2) if name in _LENGTHS else value for name, value in mark.items()}
    return zoomed | ({"size": mark["size"] * zoom**2} if "size" in mark else {})


def _layer(layer: tuple[Any, ...], sample: dict[str, Any], zoom: float) -> dict[str, Any]:
    """One layer as a plain Vega-Lite dict: Altair's own builders take half a second for a figure's layers."""
    channels: dict[str, Any] = {}
    for name in sorted(sample.keys() - {"tip", PICK}):
        kind = "quantitative" if name in (*_LENGTHS, "size") else "nominal"
        channels[name] = {"field": name} if name in ("x2", "y2") else {"field": name, "type": kind}
        if name not in ("x2", "y2", "text"):
            channels[name] |= {"scale": None} | ({"axis": None} if name in ("x", "y") else {})
    mark: dict[str, Any] = {"type": layer[1], "aria": False}
    match layer[1:]:
        case ("rule", True):
            mark |= {"strokeDash": [2 * zoom, 1.5 * zoom]}
        case ("point",):
            mark |= {"opacity": 1}
        case ("text", align, bold, angle, size):
            mark |= {"align": align, "baseline": "middle", "angle": angle, "fontSize": size * zoom}
            mark |= {"fontWeight": "bold" if bold else "normal"}
        case ("target",):
            cursor = "pointer" if sample[PICK] else "default"
            mark = {"type": "rect", "fill": "transparent", "stroke": theme.ORANGE, "cursor": cursor}
            mark["aria"] = True  # Streamlit would drop the cells' descriptions from a large figure
            channels |= {name: {"field": "tip", "type": "nominal"} for name in ("tooltip", "description")}
            channels["strokeWidth"] = {"condition": [{"param": PICK, "value": 2, "empty": False}], "value": 0}
            return {"mark": mark, "encoding": channels, "name": "targets"}
    return {"mark": mark, "encoding": channels}
