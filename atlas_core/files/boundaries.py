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
class Shell:
    """What stands around a list's records: the list's brackets, and any object that holds it."""

    opening: bytes
    closing: bytes


def _structure(text: bytes) -> tuple[list[int], list[int], bytes]:
    """The brackets and commas outside strings that lie at most two deep: their places, depths after, and kinds."""
    import numpy as np

    unescaped = text.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
    codes = np.frombuffer(unescaped, np.uint8)
    change = np.zeros(256, np.int8)
    change[list(b"[{")], change[list(b"]}")] = 1, -1
    places = np.flatnonzero(np.frombuffer(unescaped.translate(_IS_PUNCTUATION), bool))
    quotes = codes[places] == ord('"')
    places = places[~quotes & ~np.logical_xor.accumulate(quotes)]
    depths = np.cumsum(change[codes[places]], dtype=np.int32)
    shallow = depths <= 2
    return places[shallow].tolist(), depths[shallow].tolist(), codes[places[shallow]].tobytes()


def shell_of(text: bytes) -> Shell | None:
    """For the start of a list, bare or in an object. None where this text holds none."""
    first = text.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    if first == b"[":
        return Shell(text[: text.index(b"[") + 1], b"]")
    if first == b"{":
        for place, depth, kind in zip(*_structure(text), strict=True):
            if depth == 0:
                break
            if depth == 2 and kind == ord("[") and _LIST_KEY.search(text, max(place - 100, 0), place):
                return Shell(text[: place + 1], b"]}")
    return None


def whole_records(text: bytes) -> tuple[int, int, bool]:
    """Of a text that starts inside a list: where its last whole record ends, their count, and if the list ends."""
    end = count = 0
    for place, depth, kind in zip(*_structure(text), strict=True):
        if depth < 0:
            return end, count, True
        if depth == 0 and kind != ord(","):
            end, count = place + 1, count + 1
    return end, count, False
