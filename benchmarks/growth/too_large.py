"""Files past a limit. Each is small on disk, being packed or sparse, and is written without being held in memory."""

import gzip
import io
import json
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from atlas_core.files.archives import zipfile  # type: ignore[attr-defined]  # with Zstandard

MB, GB = 2**20, 2**30
_CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello. " * 10_000}]
_RUN = json.dumps({"task_id": 1, "reward": 1, "messages": _CHAT}).encode()
_SPACES = b" " * MB


class TooLarge(NamedTuple):
    what: str
    name: str
    write: Callable[[Path], object]
    says: str  # in a clear refusal; empty if the file must be read


def _sparse(path: Path, start: bytes, size: int) -> None:
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def _gzip(start: bytes, megabytes: int) -> bytes:
    return gzip.compress(start) + gzip.compress(_SPACES * 16) * (megabytes // 16)


def _tar_gz(path: Path) -> None:
    member = tarfile.TarInfo("runs.json")
    member.size = 7 * GB
    path.write_bytes(_gzip(member.tobuf(), 7 * 1024))


def _zip(path: Path, member: str, method: int) -> None:
    with zipfile.ZipFile(path, "w", method) as archive, archive.open(member, "w") as file:
        file.writelines(repeat(_SPACES, 805))


def _zip_with_false_size(path: Path) -> None:
    _zip(path, "runs.json", zipfile.ZIP_ZSTANDARD)
    raw = bytearray(path.read_bytes())
    struct.pack_into("<I", raw, raw.rindex(b"PK\x01\x02") + 24, 1000)
    path.write_bytes(raw)


def _zip_with_long_path(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/" * 30_000 + "runs.json", "[]")


def write_workbook(path: Path, **more: str) -> None:
    """Two results, and the `more` cells."""
    from openpyxl import Workbook

    book = Workbook()
    for row in (["model", "task_id", "success"], ["m", "a", 1], ["m", "b", 0]):
        book.active.append(row)
    for place, value in more.items():
        book.active[place] = value
    book.save(path)


def _workbook_with_rows(path: Path, rows: Iterable[bytes], shared: bytes = b"") -> None:
    write_workbook(path)
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in set(old.namelist()) - {"xl/sharedStrings.xml"}:
            before, end, after = old.read(name).partition(b"</sheetData>")
            with new.open(name, "w") as file:
                file.writelines(chain([before], rows if end else (), [end, after]))
        strings = old.read("xl/sharedStrings.xml") if "xl/sharedStrings.xml" in old.namelist() else b""
        new.writestr("xl/sharedStrings.xml", b"<sst><si><t>%s</t></si></sst>" % shared if shared else strings)


def _large_workbook(path: Path) -> None:
    start, end = b'<row r="4"><c r="A4" t="inlineStr"><is><t>', b"</t></is></c></row>"
    _workbook_with_rows(path, chain([start], repeat(_SPACES, 805), [end]))


def _workbook_of_one_text(path: Path) -> None:
    rows = (b'<row r="%d"><c r="A%d" t="s"><v>0</v></c></row>' % (n, n) for n in range(4, 10_000))
    _workbook_with_rows(path, rows, shared=b"x" * MB)


def _diagonal_workbook(path: Path) -> None:
    from openpyxl.utils import get_column_letter

    write_workbook(path, **{f"{get_column_letter(n)}{n}": "x" for n in range(4, 16_001)})


def _ods_with_stray_cell(path: Path) -> None:
    cell = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    rows = (
        f'<table:table-row>{cell}</table:table-row><table:table-row table:number-rows-repeated="4998"/>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="16383"/>{cell}</table:table-row>'
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Results">{rows}</table:table>')


def _parquet(path: Path, rows: int, text: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    column = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), rows), [text])
    pq.write_table(pa.table({"task_id": column, "success": pa.repeat(True, rows)}), path, store_schema=False)


def _ragged_table(path: Path) -> None:
    path.write_text(f"task_id,success,{','.join(f'c{n}' for n in range(20_000))}\n" + "a,1\n" * 100_000)


def large_pdf() -> bytes:
    """One page with 40 MB of drawing."""
    content = zlib.compress(b"0 0 m 1 1 l S\n" * 3_000_000)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/Resources<</Font<<>>>>/Contents 4 0 R>>",
        b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(content), content),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, start=1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\nstartxref\n0\n%%EOF"


TOO_LARGE = [
    TooLarge(
        "JSON Lines with a 5 GB line",
        "long-line.jsonl",
        lambda path: _sparse(path, (_RUN + b"\n") * 70 + b'{"a": "', 5 * GB),
        "line 71 is over 256 MB",
    ),
    TooLarge("A file of one 5 GB line", "one-line.jsonl", lambda path: _sparse(path, b'{"a": "', 5 * GB), "over 4 GB"),
    TooLarge(
        "A 3.5 GB file: within the limits, but not the cap",
        "whole.json",
        lambda path: _sparse(path, b'{"a": "', 7 * GB // 2),
        "does not fit in the memory",
    ),
    TooLarge("gzip of 10 GB", "bomb.json.gz", lambda path: path.write_bytes(_gzip(b"[", 10_240)), "Unpack it first"),
    TooLarge(
        "gzip of that gzip",
        "twice.json.gz",
        lambda path: path.write_bytes(gzip.compress(_gzip(b"[", 10_240))),
        "Unpack it first",
    ),
    TooLarge(".tar.gz of 7 GB", "bomb.tar.gz", _tar_gz, "Unpack it first"),
    TooLarge("805 MB zip", "bomb.zip", lambda path: _zip(path, "runs.json", zipfile.ZIP_DEFLATED), "Unpack it first"),
    TooLarge(
        ".eval of 805 MB, in Zstandard",
        "bomb.eval",
        lambda path: _zip(path, "samples/1_epoch_1.json", zipfile.ZIP_ZSTANDARD),
        "Unpack it first",
    ),
    TooLarge("The same in a zip that states 1 KB", "false.zip", _zip_with_false_size, "damaged"),
    TooLarge("zip with a path 30,000 folders deep", "deep.zip", _zip_with_long_path, "over 4,096 characters"),
    TooLarge("JSON nested a million deep", "deep.json", lambda path: path.write_text("[" * 10**6), "100 levels deep"),
    TooLarge("Workbook that unpacks to 805 MB", "large.xlsx", _large_workbook, "over 512 MB"),
    TooLarge("Workbook with one 1 MB text in 10,000 cells", "shared.xlsx", _workbook_of_one_text, "over 512 MB"),
    TooLarge("Workbook with a stray cell at XFD5000", "stray.xlsx", lambda path: write_workbook(path, XFD5000="x"), ""),
    TooLarge("The same at XFD1048576", "corner.xlsx", lambda path: write_workbook(path, XFD1048576="x"), ""),
    TooLarge("Workbook with a diagonal of 16,000 cells", "diagonal.xlsx", _diagonal_workbook, "the cell WQJ16000"),
    TooLarge(".ods with a stray cell at XFD5000", "stray.ods", _ods_with_stray_cell, "the cell XFD5000"),
    TooLarge("Parquet of 20 million rows", "rows.parquet", lambda path: _parquet(path, 20_000_000, "a"), "30,000,000"),
    TooLarge(
        "Parquet with one 100 KB text in 100,000 rows",
        "text.parquet",
        lambda path: _parquet(path, 100_000, "x" * 100_000),
        "it unpacks to over",
    ),
    TooLarge("CSV of 100,000 short rows under 20,000 columns", "ragged.csv", _ragged_table, "line 1501 takes it over"),
]
