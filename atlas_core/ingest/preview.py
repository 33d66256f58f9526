"""A preview: the pipeline's first three steps, summed up instead of labelled and stored."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from atlas_core.errors import InputError
from atlas_core.importers.arft.classification import Classification
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.finding import Paths, find_inputs
from atlas_core.ingest.jobs.taking_stock import take_stock
from atlas_core.ingest.jobs.without_logs import runs_without_logs, why_no_runs, with_all_tasks
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.parallel import FileResult
from atlas_core.ingest.pipeline import read_file, read_inputs, with_progress
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.workers import Workers
from atlas_core.ingest.workspace import PathLike
from atlas_core.records import Run

_EXAMPLES = 3


class Group(NamedTuple):
    format: str
    benchmark: str
    suite: str
    model: str
    agent: str


@dataclass
class Preview:
    outcomes: dict[Group, Counter[str]] = field(default_factory=dict)
    tasks: dict[Group, set[str]] = field(default_factory=dict)
    files: int = 0  # that hold runs
    attachments: int = 0  # that join runs, such as ARFT's classifications
    tables: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)  # what was assumed, in order
    examples: list[str] = field(default_factory=list)  # the notes that show what names the first paths give
    questions: dict[str, None] = field(default_factory=dict)  # the notes that ask about an ambiguous job

    @property
    def runs(self) -> int:
        return sum(counts.total() for counts in self.outcomes.values())

    def add(self, format_name: str, run: Run) -> None:
        group = Group(format_name, run.benchmark, run.suite, run.model, run.agent)
        self.outcomes.setdefault(group, Counter())[run.outcome] += 1
        self.tasks.setdefault(group, set()).add(run.task_id)


def preview_paths(paths: Paths, options: ImportOptions, progress: Progress, relative_to: PathLike | None) -> Preview:
    inputs, preview = find_inputs(paths, relative_to, options.format), Preview()
    with take_stock(inputs, options) as stock:
        _add_files(preview, with_progress(read_inputs(read_file, inputs, stock, options, Workers()), inputs, progress))
        for job in map(with_all_tasks, stock.jobs):
            preview.notes |= dict.fromkeys(filter(None, (job.question, job.suite_note, *job.all_notes())))
            preview.questions |= dict.fromkeys(filter(None, [job.question]))
            if job.lacks_failures and (cause := why_no_runs(job, has_runs=False)):
                preview.refused.append((job.title, cause))
            preview.files += len({each.file for each in job.statements})
            for run in runs_without_logs(job, stock, options, job.joined, names=job.logged_names):
                preview.add(job.log_format or "results", run)
    return preview


def _add_files(preview: Preview, results: Iterable[FileResult]) -> None:
    logs = set()
    for result in results:
        file, content = result.file, result.content
        if content is None:
            preview.skipped.append(file.name)
        elif isinstance(content, InputError):
            preview.refused.append((file.name, str(content)))
        elif isinstance(content, TableFile):
            preview.tables.append(file.name)
        else:
            preview.attachments += sum(isinstance(each, Classification) for each in content.attachments)
            preview.notes |= dict.fromkeys(note.text for note in content.notes)
            if content.from_path and content.runs and len(preview.examples) < _EXAMPLES:
                names = (f"{name.removesuffix('_id')} {getattr(content.runs[0], name)}" for name in content.from_path)
                preview.examples.append(f"{file.name} gives {', '.join(names)}")
                preview.notes[preview.examples[-1]] = None
            for run in content.runs:
                logs.add((file.input, file.log_name))
                preview.add(content.format, run)
    preview.files = len(logs)
