"""The import pipeline, from files to stored runs. Imports, uploads, previews, downloads and the bundled data share it.

1. find      list the files under the paths, open the archives, and take stock of the jobs that they form (`jobs/`)
2. parse     decode a file, and let the importer that recognises it make its runs
3. assemble  give the runs their job's results, their final names and collection, and mask their secrets
4. label     derive steps and measures, and apply the rules
5. write     store the runs, then join jobs' other results, exports' extras, attachments, tables and searches to them

Steps 2 to 4 take one file at a time and use no database, so they run in worker processes. A bad file is reported,
and does not stop the others.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing

from atlas_core.errors import InputError
from atlas_core.files.temporary import remove_leftovers
from atlas_core.importers.base import Reading
from atlas_core.importers.table_file import TableFile
from atlas_core.ingest.assembly import assemble
from atlas_core.ingest.attaching import attach
from atlas_core.ingest.extras import store_extras
from atlas_core.ingest.finding import File, Input, Paths, files_in, find_inputs
from atlas_core.ingest.jobs.reruns import name_reruns
from atlas_core.ingest.jobs.stock import Stock
from atlas_core.ingest.jobs.stored import store_jobs
from atlas_core.ingest.jobs.taking_stock import take_stock
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.parallel import FileResult, Steps, process_files
from atlas_core.ingest.parsing import is_separable, parse_file
from atlas_core.ingest.progress import Progress, no_progress
from atlas_core.ingest.self_check import check_jobs
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.tables.step import import_tables
from atlas_core.ingest.unchanged import ImportCache
from atlas_core.ingest.workers import Workers
from atlas_core.ingest.workspace import PathLike, Workspace
from atlas_core.ingest.writing import RunWriter
from atlas_core.labellers import LABELLERS
from atlas_core.records import Run


def import_paths(
    workspace: Workspace,
    paths: Paths,
    options: ImportOptions,
    workers: Workers,
    progress: Progress,
    relative_to: PathLike | None = None,
) -> ImportSummary:
    """Runs the whole pipeline. What is stored does not depend on `workers`."""
    remove_leftovers()
    cache = ImportCache(workspace, options)
    inputs = find_inputs(paths, relative_to, options.format)
    with take_stock(inputs, options, cache.find_unchanged(inputs)) as stock:  # step 1
        name_reruns(workspace, stock.jobs)
        inputs, summary = cache.skip_unchanged(inputs, stock)
        with closing(read_inputs(read_and_label, inputs, stock, options, workers)) as results:  # steps 2 to 4
            write(workspace, with_progress(results, inputs, progress), options, summary, cache, stock)  # step 5
    return summary


def read_inputs(
    steps: Steps, inputs: Iterable[Input], stock: Stock, options: ImportOptions, workers: Workers
) -> Generator[FileResult, None, None]:
    """Applies `steps` to each file, archive member or part of a large file. The stock learns which logs were found."""
    files = (file for source in inputs for file in files_in(source, lambda first: is_separable(first, options)))
    with closing(process_files(steps, stock.with_jobs(files), options, workers)) as results:
        for result in results:
            if isinstance(result.content, Reading):
                stock.note_joined(result.file, result.content)
            yield result


def read_file(file: File, options: ImportOptions) -> Reading | TableFile | None:
    """Steps 2 and 3. Returns None for an unrelated file, and raises InputError for a bad one."""
    content = parse_file(file, options)
    if isinstance(content, Reading):
        assemble(content, file, options)
    return content


def read_and_label(file: File, options: ImportOptions) -> Reading | TableFile | None:
    """Steps 2 to 4."""
    content = read_file(file, options)
    if isinstance(content, Reading):
        content.runs = [options.label(run) for run in content.runs]
    return content


def write(
    workspace: Workspace,
    results: Iterable[FileResult],
    options: ImportOptions,
    summary: ImportSummary,
    cache: ImportCache | None = None,
    stock: Stock | None = None,
) -> None:
    """Step 5. Attachments and tables wait until all the logs are stored, because they refer to those logs' runs."""
    writer = RunWriter(workspace, options, summary, cache)
    attachments: list[object] = []
    tables: list[TableFile] = []
    table_paths: dict[str, list[str]] = {}
    for result in results:
        writer.add(result)
        if isinstance(result.content, Reading):
            attachments += result.content.attachments
        elif isinstance(result.content, TableFile):
            tables.append(result.content)
            table_paths[result.file.name] = result.paths
    writer.finish()
    if stock:
        store_jobs(workspace, stock, options, summary)
    options = store_extras(workspace, writer.exports, options, summary)
    workspace.record_samples()
    attach(workspace, attachments, options.names, summary)
    import_tables(workspace, tables, options, summary)
    workspace.record_inputs([path for name in table_paths.keys() - set(summary.skipped) for path in table_paths[name]])
    if not options.bundled:
        check_jobs(workspace, summary.run_keys | summary.skipped_keys, summary)
    if summary.secrets:
        summary.lines.append(summary.masking_text)
    if summary.runs:
        workspace.apply_kept_searches(no_progress)
        if added := [labeller.name for labeller in options.labellers if labeller not in LABELLERS]:
            summary.lines.append(f"Plugins' rules label as {', '.join(added)}. Choose one in reports with --labeller.")


def with_progress(results: Iterable[FileResult], inputs: Sequence[Input], progress: Progress) -> Iterator[FileResult]:
    """Passes the results on, and reports the share of the inputs' bytes that is done."""
    total, done = sum(source.size for source in inputs) or 1, 0.0
    for result in results:
        if source := result.file.input:
            progress(min(done / total, 1.0), source.path.name)
            done += source.size * result.file.share
        yield result
    progress(1.0, "")


def read_runs(paths: Paths) -> Iterator[Run]:
    """Steps 1 to 3 in this process, without a database: every run under the paths. Raises at the first bad file."""
    options, inputs = ImportOptions(), find_inputs(paths)
    with take_stock(inputs, options) as stock:
        for file in stock.with_jobs(file for source in inputs for file in files_in(source)):
            try:
                content = read_file(file, options)
            except InputError as error:
                raise InputError(f"{file.name}: {error}.") from None
            if isinstance(content, Reading):
                yield from content.runs
