"""A table as text or Parquet. Text from a log stays inert text in every format."""

import csv
import io
import json
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from atlas_core.errors import UsageError
from atlas_core.reports.latex_tables import fits_page_width, tabulars
from atlas_core.text import one_line

# Text that a spreadsheet would run as a formula gets a leading apostrophe. Text that already has one in front of
# such a formula gets another, so that an import can always remove exactly one.
_FORMULA = re.compile(r"'*\s*[=+\-@]|[\t\r]")
_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".json": "json",
    ".md": "markdown",
    ".tex": "latex",
    ".txt": "table",
}


def markdown_text(text: str) -> str:
    """Escapes every character that Markdown, or Streamlit's dialect of it, could act on."""
    return re.sub(r"([\\`*_\[\]<>|$~&:#!])", r"\\\1", one_line(text))


def _python_value(value: Any) -> Any:
    """Without NumPy's types. A missing or infinite value becomes None."""
    if isinstance(value, np.ndarray | list | tuple):
        return [_python_value(item) for item in value]
    if isinstance(value, dict):
        return {str(name): _python_value(item) for name, item in value.items()}
    if pd.isna(value) or (isinstance(value, float) and np.isinf(value)):
        return None
    return value.item() if isinstance(value, np.generic) else value


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    return [[_python_value(value) for value in row] for row in table.itertuples(index=False, name=None)]


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.0005 or value == 0 else f"{value:.2g}"
    return "–" if value is None else one_line(str(value))


def _grid(table: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows as text, and which columns hold numbers."""
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]
    return [[escape(_cell_text(value)) for value in row] for row in [list(table.columns), *_rows(table)]], numeric


def _tabulated(table: pd.DataFrame, escape: Callable[[str], str], style: str) -> str:
    (header, *rows), numeric = _grid(table, escape)
    aligns = ["right" if is_number else "left" for is_number in numeric]
    # Without disable_numparse, a task called "007" or "1e5" would be rewritten as a number.
    text = tabulate(rows, header, style, colalign=aligns, disable_numparse=True, preserve_whitespace=True)
    return f"{text}\n"


def _table(table: pd.DataFrame) -> str:
    return _tabulated(table, str, "plain")


def _csv(table: pd.DataFrame) -> str:
    def escaped(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    rows = [[escaped(value) for value in row] for row in _rows(table)]
    safe = pd.DataFrame(rows, columns=[escaped(name) for name in table.columns], dtype=object)
    # A lone carriage return would be left unquoted, and start a new row with what follows it.
    quoting = csv.QUOTE_NONNUMERIC if any("\r" in v for row in rows for v in row if isinstance(v, str)) else None
    text: str = safe.to_csv(index=False, lineterminator="\n", quoting=quoting)
    return text


def _json(table: pd.DataFrame) -> str:
    records = [dict(zip(table.columns, row, strict=True)) for row in _rows(table)]
    return json.dumps(records, indent=1, default=str) + "\n"


def _markdown(table: pd.DataFrame) -> str:
    # An underscore inside a word has no meaning in Markdown, and is easier to read unescaped.
    return _tabulated(table, lambda text: re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", markdown_text(text)), "pipe")


def _latex(table: pd.DataFrame) -> str:
    """A table too large for a page is split into several. If its columns are split, its rows are numbered."""
    grid, numeric = _grid(table, str)
    keys = []
    if not fits_page_width(grid):
        grid, numeric = [[str(n or "row"), *row] for n, row in enumerate(grid)], [True, *numeric]
        keys = [0, *(n for n, name in enumerate(grid[0]) if name == "system")][:2]
    return "\\medskip\n".join(f"\\noindent{tabular}\\par\n" for tabular in tabulars(grid, numeric, keys))


_FORMATS = {"table": _table, "csv": _csv, "json": _json, "markdown": _markdown, "latex": _latex}


def formatted(table: pd.DataFrame, format_name: str) -> str:
    if format_name not in _FORMATS:
        raise UsageError(f"There is no format {format_name!r}. Choose from: {', '.join(_FORMATS)}.")
    return _FORMATS[format_name](table)


def _parquet(table: pd.DataFrame) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(values: pd.Series) -> pa.Array:
        try:
            return pa.Array.from_pandas(values)
        except (pa.ArrowException, OverflowError):  # values of several types
            return pa.array(
                [None if (plain := _python_value(value)) is None else str(plain) for value in values], pa.string()
            )

    content = io.BytesIO()
    pq.write_table(pa.table([column(values) for _, values in table.items()], list(map(str, table.columns))), content)
    return content.getvalue()


def format_of(path: PurePath) -> str:
    if path.suffix.lower() not in _FORMAT_BY_SUFFIX:
        raise UsageError(f"The ending of {path.name!r} names no format. Choose from: {', '.join(_FORMAT_BY_SUFFIX)}.")
    return _FORMAT_BY_SUFFIX[path.suffix.lower()]


def file_content(table: pd.DataFrame, format_name: str) -> bytes:
    """A CSV file opens with the byte-order mark that Excel needs to read UTF-8."""
    if format_name == "parquet":
        return _parquet(table)
    return formatted(table, format_name).encode("utf-8-sig" if format_name == "csv" else "utf-8")
