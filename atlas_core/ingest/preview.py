"""What some files hold, summed up before any of it is stored."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from atlas_core.errors import InputError
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.pipeline import Arrival
from atlas_core.records import Run


class Group(NamedTuple):
    format: str
    benchmark: str
    suite: str
    model: str
    agent: str


@dataclass
class Preview:
    outcomes: dict[Group, Counter[str]] = field(default_factory=dict)
    files: int = 0  # that hold runs
    attachments: int = 0  # that join runs, such as ARFT's classifications
    tables: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)  # what was assumed, in order

    @property
    def runs(self) -> int:
        return sum(counts.total() for counts in self.outcomes.values())


def preview_of(arrivals: Iterable[Arrival], corrected: Callable[[Run], Run], folder: str = "") -> Preview:
    """Files are named without `folder`."""
    preview = Preview()
    for arrival in arrivals:
        name, content = arrival.name.removeprefix(folder), arrival.content
        if content is None:
            preview.skipped.append(name)
        elif isinstance(content, InputError):
            preview.refused.append((name, str(content)))
        elif isinstance(content, TableFile):
            preview.tables.append(name)
        else:
            preview.files += bool(content.runs)
            preview.attachments += len(content.attachments)
            preview.notes |= dict.fromkeys(note.text for note in content.notes)
            for run in map(corrected, content.runs):
                group = Group(content.format, run.benchmark, run.suite, run.model, run.agent)
                preview.outcomes.setdefault(group, Counter())[run.outcome] += 1
    return preview
