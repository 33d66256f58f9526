"""A chart as a file, with no browser."""

from typing import Any

import vl_convert

from atlas_core.errors import UsageError

FILE_TYPES = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}
DPI = 300


def _svg(spec: dict[str, Any]) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def _in_points(svg: str) -> bytes:
    """The chart's units are points, where a bare SVG length would be a pixel."""
    head, _, body = svg.partition(">")
    for name in ("width", "height"):
        before, _, rest = head.partition(f' {name}="')
        length, _, after = rest.partition('"')
        head = f'{before} {name}="{length}pt"{after}'
    return f"{head}>{body}".encode()


def svg_and_pdf(spec: dict[str, Any]) -> tuple[bytes, bytes]:
    """Both files, from a single rendering."""
    svg = _svg(spec)
    return _in_points(svg), vl_convert.svg_to_pdf(svg)


def figure_bytes(spec: dict[str, Any], file_type: str) -> bytes:
    if file_type == "svg":
        return _in_points(_svg(spec))
    if file_type == "pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    if file_type == "png":
        return vl_convert.vegalite_to_png(spec, ppi=DPI, allowed_base_urls=[])
    raise UsageError(f"A figure cannot be saved as {file_type!r}. End the file's name in .pdf, .svg or .png.")
