"""A table file of any format to its header and rows of text."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from atlas_core.errors import InputError
from atlas_core.files.decoding import decode_document
from atlas_core.files.finding import MAX_FILE_BYTES
from atlas_core.files.sheets import Grid, cell_text, find_grids
from atlas_core.importers.base import Document
from atlas_core.importers.table_file import TableFile, head_text


def gunzipped(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            while unpacked.write(stream.read(2**24)):
                if unpacked.tell() > MAX_FILE_BYTES:
                    raise InputError(f"it unpacks to over {MAX_FILE_BYTES // 2**30} GB. Split it")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"it is damaged or cut short ({error}). Copy or download it again") from None
    return unpacked.getvalue()


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return "" if value is None else cell_text(value)


def _flat(record: Mapping[str, Any]) -> dict[str, Any]:
    """`{"scores": {"f1": 1}}` has the column `scores.f1`."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def grid_of(records: Sequence[Mapping[str, Any]], lines: Sequence[int] = ()) -> Grid:
    rows = list(map(_flat, records))
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([_text(row.get(name)) for name in header] for row in rows)
    return Grid("", header, zip(lines or range(1, len(rows) + 1), cells, strict=True))


def _parquet(content: bytes) -> Grid:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(io.BytesIO(content)).read()
        for n, column in enumerate(table.schema):
            if pa.types.is_float32(column.type):  # by way of text, so that 0.7 stays 0.7
                table = table.set_column(n, column.name, table.column(n).cast(pa.string()))
        return grid_of(table.to_pylist())
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"it cannot be read as Parquet ({str(error).strip()}). Download or save it again") from None


def whole_json(file: TableFile, encoding: str | None = None) -> Document:
    """Unlike a log, a table that was cut short is refused: its missing rows would change every rate unseen."""
    document = decode_document(PurePath(file.name), file.content, encoding=encoding)
    if document.cut:
        raise document.cut
    return document


def _json(file: TableFile, encoding: str | None) -> Grid:
    document = whole_json(file, encoding)
    records = document.value if isinstance(document.value, list) else [document.value]
    for n, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(f"{document.place(n)} is no object of columns and values. Correct or remove it")
    return replace(grid_of(records, document.lines), encoding=document.encoding)


def read_grids(file: TableFile, weight: Callable[[Sequence[str]], int], encoding: str | None) -> list[Grid]:
    name = file.name.lower().removesuffix(".gz")
    if file.content.startswith(b"PAR1") or name.endswith(".parquet"):
        return [_parquet(file.content)]
    if not name.endswith((".csv", ".tsv")) and head_text(file.content, encoding).lstrip().startswith(("{", "[")):
        return [_json(file, encoding)]
    return find_grids(file.content, weight, encoding)
