"""Cuts a large JSON file into parts that are each valid JSON, so that memory use does not grow with the file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from atlas_core.errors import InputError
from atlas_core.files.json_boundaries import Envelope, complete_records, find_envelope
from atlas_core.files.json_text import is_json
from atlas_core.files.limits import MAX_RECORD_BYTES, size_text

Read = Callable[[int], bytes]
PART_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Part:
    """Where a part lies in its file."""

    file_digest: str  # used instead of the digest of all the file's records
    lines_before: int = 0
    records_before: int = 0
    follows: bool = False  # False for the first part


@dataclass(frozen=True)
class Chunk:
    content: bytes
    lines_before: int
    records_before: int


def _read_more(rest: bytes, read: Read, place: str) -> bytes:
    """`rest` is what has been read of the record at `place`."""
    if len(rest) > MAX_RECORD_BYTES:
        raise InputError(
            f"{place} is over {size_text(MAX_RECORD_BYTES)} long, or never ends, so the file was read only up to it. "
            "Shorten or remove it"
        )
    # A record longer than a part doubles what is read, so that it is scanned only a few times.
    return read(max(PART_BYTES, min(len(rest), MAX_RECORD_BYTES - len(rest))))


def _split_lines(read: Read) -> Iterator[Chunk]:
    rest, lines = b"", 0
    while more := _read_more(rest, read, f"line {lines + 1}"):
        whole, newline, rest = (rest + more).rpartition(b"\n")
        if whole.strip():
            yield Chunk(whole + newline, lines, 0)
        lines += whole.count(b"\n") + len(newline)
    if rest.strip():
        yield Chunk(rest, lines, 0)


def _split_list(envelope: Envelope, read: Read) -> Iterator[Chunk]:
    rest, lines, records = read(len(envelope.opening))[:0], 0, 0
    while more := _read_more(rest, read, f"record {records + 1}"):
        rest += more
        if records:
            rest = rest.replace(b",", b" ", 1) if rest.lstrip()[:1] == b"," else rest
        end, count, ended = complete_records(rest)
        if count and not ended and rest[end:].strip(b", \t\r\n")[:1] in (b"{", b"["):
            yield Chunk(envelope.opening + rest[:end] + envelope.closing, lines, records)
            rest, lines, records = rest[end:], lines + rest.count(b"\n", 0, end), records + count
    if records and rest.lstrip()[:1] == b",":
        rest = rest.replace(b",", b" ", 1)
    yield Chunk(envelope.opening + rest, lines, records)


def split_json(start: bytes, read: Read) -> Iterator[Chunk]:
    """The parts of JSON Lines or of a list of runs; none for anything else. `read` reads from the file's start."""
    first, _, after = start.lstrip().partition(b"\n")
    if after.strip() and is_json(first):
        return _split_lines(read)
    envelope = find_envelope(start[: 4 * PART_BYTES])
    return _split_list(envelope, read) if envelope else iter(())
