"""A table as booktabs `tabular`s that each fit a page.

tabulate's LaTeX formats write one `tabular` of any size, which runs off the page, so the layout is done here.
"""

from collections.abc import Iterator, Sequence

from atlas_core.figures.text_metrics import text_width, wrap
from atlas_core.reports.latex import latex_escape, with_code_points

Grid = Sequence[Sequence[str]]  # the header, then the rows

# Lengths are in points.
_FONT_SIZE = 8.0  # \footnotesize
_PAGE_WIDTH, _PAGE_LINES = 460.0, 52
_COLUMN_GAP = 8.0
_MAX_CELL_WIDTH, _MAX_HEADING_WIDTH = 150.0, 62.0
_WIDTH_MARGIN = 1.04  # text is measured in the figures' font, not the document's


def _printable(grid: Grid) -> Grid:
    return [[with_code_points(cell) for cell in row] for row in grid]


def _column_widths(grid: Grid) -> list[float]:
    widths = []
    for heading, *cells in zip(*grid, strict=True):
        needed = [min(text_width(heading, _FONT_SIZE), _MAX_HEADING_WIDTH)]
        needed += [text_width(text, _FONT_SIZE) for text in (*heading.split(), *cells)]
        widths.append(min(max(needed) * _WIDTH_MARGIN, _MAX_CELL_WIDTH))
    return widths


def _split_columns(widths: Sequence[float], keys: Sequence[int]) -> list[list[int]]:
    """Groups of columns that fit the page's width. Each starts with the key columns."""
    groups: list[list[int]] = [[]]
    for column in (n for n in range(len(widths)) if n not in keys):
        if groups[-1] and sum(widths[n] + _COLUMN_GAP for n in (*keys, *groups[-1], column)) > _PAGE_WIDTH:
            groups.append([])
        groups[-1].append(column)
    return [[*keys, *group] for group in groups]


def _split_rows(rows: Grid, widths: Sequence[float]) -> Iterator[Grid]:
    """Groups of rows that fit the page's height."""
    start, lines = 0, 0
    for n, row in enumerate(rows):
        height = max(len(wrap(cell, width, _FONT_SIZE)) for cell, width in zip(row, widths, strict=True))
        if lines and lines + height > _PAGE_LINES:
            yield rows[start:n]
            start, lines = n, 0
        lines += height
    yield rows[start:]


def _cell(text: str, width: float, align: str, valign: str) -> str:
    if text_width(text, _FONT_SIZE) <= width:
        return latex_escape(text)
    lines = r" \\ ".join(map(latex_escape, wrap(text, width / _WIDTH_MARGIN, _FONT_SIZE)))
    return rf"\begin{{tabular}}[{valign}]{{@{{}}{align}@{{}}}}{lines}\end{{tabular}}"


def _tabular(header: Sequence[str], rows: Grid, widths: Sequence[float], aligns: str) -> str:
    def line(row: Sequence[str], valign: str) -> str:
        cells = (_cell(text, width, align, valign) for text, width, align in zip(row, widths, aligns, strict=True))
        return " & ".join(cells) + r" \\"

    lines = [
        rf"{{\footnotesize\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2:g}pt}}%",
        rf"\begin{{tabular}}{{{aligns}}}",
        r"\toprule",
        line(header, "b"),
        r"\midrule",
        *(line(row, "t") for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return "\n".join(lines) + "\n"


def fits_page_width(grid: Grid) -> bool:
    return len(_split_columns(_column_widths(_printable(grid)), ())) == 1


def tabulars(grid: Grid, right_aligned: Sequence[bool], keys: Sequence[int]) -> list[str]:
    """Splits the grid into tables that each fit a page. Each repeats the header and the columns `keys`."""
    grid = _printable(grid)
    all_widths, tables = _column_widths(grid), []
    for columns in _split_columns(all_widths, keys):
        header, *rows = ([row[n] for n in columns] for row in grid)
        widths = [all_widths[n] for n in columns]
        aligns = "".join("r" if right_aligned[n] else "l" for n in columns)
        tables += [_tabular(header, page, widths, aligns) for page in _split_rows(rows, widths)]
    return tables
