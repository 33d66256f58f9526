"""A figure as a file, with no browser."""

import math
import mmap
from typing import Any

from atlas_core.errors import UsageError
from atlas_core.figures import theme
from atlas_core.figures.svg import svg_text

FILE_TYPES = {"pdf": "application/pdf", "svg": "image/svg+xml", "png": "image/png"}
DPI = 300
_MAX_PIXELS = 120_000_000  # 200 inches of a double column; image viewers refuse much more
_BYTES_PER_PIXEL = 12  # the picture, and the copies that encoding it makes


def _png_dpi(spec: dict[str, Any]) -> float:
    square_inches = spec["width"] * spec["height"] / theme.POINTS_PER_INCH**2
    return min(DPI, math.sqrt(_MAX_PIXELS / square_inches))


def _check_memory_for_png(spec: dict[str, Any], dpi: float) -> None:
    """The rasteriser ends the whole process if it is refused memory, so ask for as much first."""
    needed = round(spec["width"] * spec["height"] * (dpi / theme.POINTS_PER_INCH) ** 2 * _BYTES_PER_PIXEL)
    try:
        mmap.mmap(-1, needed).close()
    except OSError:
        raise UsageError(
            f"As a PNG this figure needs {math.ceil(needed / 1e6):,} MB of memory, more than this process may have "
            "(see `ulimit -v`). Save it as PDF or SVG, or choose one slice with --benchmark and --suite."
        ) from None


def figure_bytes(spec: dict[str, Any], file_type: str) -> bytes:
    """`spec` is a Canvas's."""
    if file_type not in FILE_TYPES:
        raise UsageError(f"A figure cannot be saved as {file_type!r}. End the file's name in .pdf, .svg or .png.")
    if file_type == "svg":
        return svg_text(spec, "pt").encode()
    import vl_convert  # here, since a page draws many figures and saves few

    if file_type == "pdf":
        return vl_convert.svg_to_pdf(svg_text(spec))
    dpi = _png_dpi(spec)
    _check_memory_for_png(spec, dpi)
    return vl_convert.svg_to_png(svg_text(spec), ppi=dpi)
