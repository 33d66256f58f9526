"""A preview: the pipeline's first three steps, summed up instead of labelled and stored."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from atlas_core.errors import InputError
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.finding import Paths, find_inputs
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.parallel import process_files
from atlas_core.ingest.pipeline import open_inputs, read_file, with_progress
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.workers import Workers
from atlas_core.ingest.workspace import PathLike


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


def preview_paths(paths: Paths, options: ImportOptions, progress: Progress, relative_to: PathLike | None) -> Preview:
    inputs, preview, logs = find_inputs(paths, relative_to), Preview(), set()
    results = process_files(read_file, open_inputs(inputs, options), options, Workers())
    for result in with_progress(results, inputs, progress):
        file, content = result.file, result.content
        if content is None:
            preview.skipped.append(file.name)
        elif isinstance(content, InputError):
            preview.refused.append((file.name, str(content)))
        elif isinstance(content, TableFile):
            preview.tables.append(file.name)
        else:
            preview.attachments += len(content.attachments)
            preview.notes |= dict.fromkeys(note.text for note in content.notes)
            for run in content.runs:
                logs.add((file.input, file.log_name))
                group = Group(content.format, run.benchmark, run.suite, run.model, run.agent)
                preview.outcomes.setdefault(group, Counter())[run.outcome] += 1
    preview.files = len(logs)
    return preview
