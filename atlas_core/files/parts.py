"""Cuts a large file into parts that each read as a file of their own, so that memory stays flat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from atlas_core.files.boundaries import Shell, shell_of, whole_records
from atlas_core.files.decoding import is_json

Read = Callable[[int], bytes]
PART_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Part:
    file_digest: str  # stands in for the digest of all the file's records
    lines_before: int = 0
    records_before: int = 0
    follows: bool = False  # another part


@dataclass(frozen=True)
class Slice:
    content: bytes
    lines_before: int
    records_before: int


def _more(rest: bytes, read: Read) -> bytes:
    # A record longer than a part doubles what is read, so that it is scanned only a few times.
    return read(max(PART_BYTES, len(rest)))


def _of_lines(read: Read) -> Iterator[Slice]:
    rest, lines = b"", 0
    while more := _more(rest, read):
        whole, newline, rest = (rest + more).rpartition(b"\n")
        if whole.strip():
            yield Slice(whole + newline, lines, 0)
        lines += whole.count(b"\n") + len(newline)
    if rest.strip():
        yield Slice(rest, lines, 0)


def _of_list(shell: Shell, read: Read) -> Iterator[Slice]:
    rest, lines, records = read(len(shell.opening))[:0], 0, 0
    while more := _more(rest, read):
        rest += more
        if records:
            rest = rest.replace(b",", b" ", 1) if rest.lstrip()[:1] == b"," else rest
        end, count, ended = whole_records(rest)
        if count and not ended and rest[end:].strip(b", \t\r\n")[:1] in (b"{", b"["):
            yield Slice(shell.opening + rest[:end] + shell.closing, lines, records)
            rest, lines, records = rest[end:], lines + rest.count(b"\n", 0, end), records + count
    if records and rest.lstrip()[:1] == b",":
        rest = rest.replace(b",", b" ", 1)
    yield Slice(shell.opening + rest, lines, records)


def slices(start: bytes, read: Read) -> Iterator[Slice]:
    """The parts of JSON Lines or of a list of runs; none for anything else. `read` begins again with `start`."""
    first, _, after = start.lstrip().partition(b"\n")
    if after.strip() and is_json(first):
        return _of_lines(read)
    shell = shell_of(start[: 4 * PART_BYTES])
    return _of_list(shell, read) if shell else iter(())
