"""Finds the rest of a file's traces in the files around it, since collectors rotate their files in mid-trace."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress

from atlas_core.errors import InputError
from atlas_core.files.json_text import read_neighbour
from atlas_core.importers.base import Document
from atlas_core.importers.general.otel_spans import Span, hex_id, spans_in

_TRACE_ID = re.compile(rb'race(?:_id|Id|ID)" ?: ?"([^"]{1,64})"')
_MOST_UNRELATED = 5  # in a row; looking through every file for each would take too long


def _spans_of(traces: set[str], document: Document, name: str) -> list[Span]:
    with suppress(InputError):  # a damaged file is refused for itself
        ids = set(_TRACE_ID.findall(document.folder.read(name) or b""))
        if any(hex_id(each.decode(errors="replace"), 32) in traces for each in ids):
            other = read_neighbour(document, name)
            return [span for span in spans_in(other and other.value) if span.trace in traces]
    return []


def spans_around(document: Document, own: Sequence[Span]) -> Iterator[Span]:
    """Of the same traces, from the nearest files by name. So each file of a trace gives the same whole run."""
    names, traces = document.folder.log_names(), {span.trace for span in own}
    before, after = bisect_left(names, document.name), bisect_right(names, document.name)
    for side in (reversed(range(before)), range(after, len(names))):
        unrelated = 0
        for name in (names[n] for n in side if names[n].endswith((".json", ".jsonl", ".ndjson", ".log"))):
            yield from (found := _spans_of(traces, document, name))
            if (unrelated := 0 if found else unrelated + 1) > _MOST_UNRELATED:
                break
