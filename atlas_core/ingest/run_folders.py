"""Decides whether a folder is one research run. Its files are then never imported on their own, so doubt means no."""

import io
import re
from pathlib import PurePath

from atlas_core.errors import InputError
from atlas_core.files.archives import gunzip
from atlas_core.files.folders import Folder
from atlas_core.files.json_parts import split_json
from atlas_core.files.json_text import decode_document
from atlas_core.files.parquet import is_parquet, parquet_records
from atlas_core.importers import IMPORTERS, general
from atlas_core.importers.base import Document
from atlas_core.importers.research.artifacts import Artifacts, Unreadable, artifacts_in
from atlas_core.importers.research.folder import IMPORTER
from atlas_core.importers.research.harnesses import harness_of, report_of
from atlas_core.importers.research.own_log import own_log
from atlas_core.importers.table_file import head_text, is_table_header, verdict_columns
from atlas_core.importers.trial_files import format_of_trial_around
from atlas_core.ingest.jobs import beside
from atlas_core.ingest.jobs.statements import may_be_statement
from atlas_core.text import normalize_name

FORMAT = IMPORTER.name
_CODE = (".py", ".ipynb", ".sh", ".r", ".rmd", ".jl", ".m", ".c", ".cpp", ".cu", ".rs", ".js", ".ts", ".lean", ".do")
_PLOTS_AND_ARRAYS = (".png", ".svg", ".jpg", ".npy", ".npz", ".pkl", ".csv", ".tsv")
_RESULT_WORD = re.compile(r"result|output|metric|summary|final_info|fig|plot|\blogs?\b|\brun_?\d")
_WORK_FOLDER = re.compile(r"(?:\w+_)?code|src|scripts|analysis|experiments?|workspace|results?|outputs?|run_?\d+")
_TASK_FILES = frozenset({"task.md", "idea.md", "proposal.md", "instructions.md"})
# A home folder, or a repository that people keep.
_NO_RUN = frozenset({"Desktop/", "Documents/", "Downloads/", ".bashrc", ".zshrc", ".ssh/", ".github/"})
_NO_RUN |= {"LICENSE", "LICENSE.md", "LICENSE.txt", "CONTRIBUTING.md", "CHANGELOG.md"}
_MAY_HOLD_RUNS = (".eval", ".traj", ".zip", ".tar", ".tgz", ".tar.gz", ".duckdb")
_RECORDS = (".json", ".jsonl", ".ndjson", ".parquet")
_TASK_IDS = frozenset(map(normalize_name, ("task_id", "instance_id")))
_VERDICTS = frozenset({"success", "outcome", "resolved", "passed", "solved"})
_START_BYTES = 2**13


def _has_work(files: list[str], has_log: bool) -> bool:
    """Code and results, or either with a log or a task. Some must be in the folder itself or in a usual place."""
    names = [name.lower() for name in files if name.count("/") <= 3]
    code = {name for name in names if name.endswith(_CODE)}
    results = {
        name
        for name in names
        if name.endswith(_PLOTS_AND_ARRAYS)
        or (name.endswith((*_RECORDS, ".txt", ".log")) and _RESULT_WORD.search(name))
    }
    near = any("/" not in name or _WORK_FOLDER.fullmatch(name.partition("/")[0]) for name in code or results)
    return near and bool((code and results) or has_log or _TASK_FILES.intersection(names))


def _is_table_of_runs(raw: bytes) -> bool:
    """An experiment's own table often has a task and a score, but seldom a task's id or a verdict."""
    columns = re.split(r"[\t,;]", head_text(raw[:_START_BYTES]).partition("\n")[0])
    names = set(map(normalize_name, columns))
    has_verdict = bool(names & _VERDICTS or verdict_columns(columns))
    return bool(names & _TASK_IDS) or (has_verdict and is_table_header(columns))


def _holds_runs(artifacts: Artifacts, name: str, path: PurePath, has_log: bool) -> bool:
    """True if an import would make something of the file. Beside an agent's log, conversations are its data."""
    plain = name.lower().removesuffix(".gz")
    if name.lower().endswith(_MAY_HOLD_RUNS) or beside.is_of_one_task(path.name):
        return not has_log
    if not plain.endswith((*_RECORDS, ".csv", ".tsv")):
        return False
    try:
        raw = gunzip(artifacts.raw(name))
        if not plain.endswith(_RECORDS):
            return not has_log and _is_table_of_runs(raw)
        if is_parquet(raw):
            document = Document(path, parquet_records(raw, only_first=True))
        elif may_be_statement(raw[:_START_BYTES]):
            return True
        else:
            first = next(split_json(raw[: 2**24], io.BytesIO(raw).read), None) if len(raw) > 2**24 else None
            document = decode_document(path, first.content if first else raw)
    except Unreadable:
        return not has_log
    except InputError:
        return False
    return any(each.recognises(document) for each in IMPORTERS if not (has_log and each in general.IMPORTERS))


def _holds_other_reports(artifacts: Artifacts, report: str) -> bool:
    """True for a collection of runs with a summary of its own."""
    folders = {name.rpartition("/")[0] for name in artifacts.files}
    folders |= {parent.as_posix() for folder in folders for parent in PurePath(folder).parents}

    def is_run(folder: str) -> bool:
        names = artifacts.names_below(folder)
        inside = [name[len(folder) + 1 :] for name in artifacts.files if name.startswith(f"{folder}/")]
        return bool(harness_of(names) or (report_of(names, PurePath(folder).name, False) and _has_work(inside, False)))

    return any(is_run(folder) for folder in folders - {"", "."} if not report.startswith(f"{folder}/"))


def is_run_folder(folder: Folder, path: PurePath, format_name: str | None) -> bool:
    """With `--format research-folder` a report is enough, and with another format no folder is a run."""
    if format_name not in (None, FORMAT):
        return False
    if harness_of(folder.names):
        return True
    report = report_of(folder.names, path.name, is_run=format_name == FORMAT)
    if report is None or (format_name is None and not _NO_RUN.isdisjoint(folder.names())):
        return False
    artifacts = artifacts_in(folder, path)
    if report not in artifacts.files or _holds_other_reports(artifacts, report):
        return False
    if format_name == FORMAT:
        return True
    try:
        if not artifacts.complete or format_of_trial_around(path / "report", folder, b""):
            return False
        log = own_log(artifacts, path)
    except InputError:
        return False
    others = [name for name in artifacts.files if name != log.file]
    has_log = bool(log.file) and not log.unsplit
    if not _has_work(others, bool(log.file)) or log.run.outcome in ("success", "failure"):
        return False
    # A file that is named as a log, and cannot be read as one, may hold many runs.
    return not any(
        _holds_runs(artifacts, name, path / name, has_log) for name in (others if has_log else artifacts.files)
    )
