"""Finds where the records of a JSON list end, without parsing them.

Not ijson: version 3.6 is faster on tau-bench logs (130 against 75 MB/s), but does not read all that Python writes. It
stops at NaN and Infinity, and half an emoji either stops it or becomes "?". It also gives no line numbers for errors.
Cutting the bytes leaves all parsing to one parser, so a run is the same whatever the size of its file.
"""

import codecs
import re
from dataclasses import dataclass

# The keys under which formats keep their list of runs.
_LIST_KEY = re.compile(rb'"(?:results|simulations|samples)"\s*:\s*\Z')
_IS_PUNCTUATION = bytes(code in b'"[]{},' for code in range(256))


@dataclass(frozen=True)
class Envelope:
    """The bytes before and after a list's records: its brackets, and any object that holds it."""

    opening: bytes
    closing: bytes


def _structure(text: bytes) -> tuple[list[int], list[int], bytes]:
    """The brackets and commas outside strings, down to depth 2: their offsets, the depth after each, and the bytes."""
    import numpy as np

    unescaped = text.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
    codes = np.frombuffer(unescaped, np.uint8)
    change = np.zeros(256, np.int8)
    change[list(b"[{")], change[list(b"]}")] = 1, -1
    offsets = np.flatnonzero(np.frombuffer(unescaped.translate(_IS_PUNCTUATION), bool))
    quotes = codes[offsets] == ord('"')
    offsets = offsets[~quotes & ~np.logical_xor.accumulate(quotes)]
    depths = np.cumsum(change[codes[offsets]], dtype=np.int32)
    shallow = depths <= 2
    return offsets[shallow].tolist(), depths[shallow].tolist(), codes[offsets[shallow]].tobytes()


def find_envelope(text: bytes) -> Envelope | None:
    """The envelope of the list of records that a file starts with, bare or in an object. None if there is none."""
    first = text.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    if first == b"[":
        return Envelope(text[: text.index(b"[") + 1], b"]")
    if first == b"{":
        for offset, depth, kind in zip(*_structure(text), strict=True):
            if depth == 0:
                break
            if depth == 2 and kind == ord("[") and _LIST_KEY.search(text, max(offset - 100, 0), offset):
                return Envelope(text[: offset + 1], b"]}")
    return None


def complete_records(text: bytes) -> tuple[int, int, bool]:
    """For text that starts inside a list: the end of its last complete record, their count, and if the list ends."""
    end = count = 0
    for offset, depth, kind in zip(*_structure(text), strict=True):
        if depth < 0:
            return end, count, True
        if depth == 0 and kind != ord(","):
            end, count = offset + 1, count + 1
    return end, count, False
