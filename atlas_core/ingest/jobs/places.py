"""What the path of a file says: its task, the folder of its job, and which of several evaluations it belongs to."""

import re
from collections.abc import Container
from pathlib import PurePath
from typing import NamedTuple

# Words that say what a file or folder holds, and nothing of whose it is.
_GENERIC_WORD = re.compile(
    "(?:log|traj|transcript|output|result|eval|evaluation|report|run|pred|prediction|instance|detail|solution)s?"
    "|trajector(?:y|ies)|patch(?:es)?|diff|all|per|final|summary|sb|cli|swe|bench|swebench|jsonl?|gz"
)
_ENDINGS = re.compile(
    r"(?:\.(?:traj|jsonl?|ndjson|pred|patch|diff|txt|log|md|yaml|gz|tgz|tar|zip)){1,9}$", re.IGNORECASE
)
INSTANCE_ID = re.compile(r"(?>[\w.-]+?__)[\w.-]+-\d+")  # owner__repository-number
_HARNESS_FOLDER = "run_evaluation"  # holds RUN/MODEL/INSTANCE/


class Place(NamedTuple):
    folder: PurePath  # the one that holds all tasks
    task: str | None = None
    rest: str = ""  # of the path, apart from the task's name


def stem(name: str) -> str:
    return _ENDINGS.sub("", name)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def own_words(text: str) -> str:
    """`eval/second-try.report.json` gives `second-try`."""
    return "-".join(word for word in words(text) if not _GENERIC_WORD.fullmatch(word))


def mentions(text: str, tag: str) -> bool:
    return f"-{own_words(tag)}-" in f"-{own_words(text)}-"


def place_of(path: PurePath, tasks: Container[str]) -> Place:
    """Splits the path at the first part that is the name of a task."""
    parts = path.parts
    for n, part in enumerate(parts):
        names = (part,) if n < len(parts) - 1 else (stem(part), part.partition(".")[0])
        if task := next((name for name in names if name in tasks), None):
            return Place(PurePath(*parts[:n]), task, "/".join(parts[n:]).replace(task, ""))
    return Place(path.parent, None, path.name)


def harness_names(folder: PurePath) -> tuple[str, str] | None:
    """The model and the run, where this is a folder of reports as SWE-bench's harness names it."""
    return (folder.name, folder.parent.name) if folder.parent.parent.name == _HARNESS_FOLDER else None


def home_of(folder: PurePath) -> PurePath:
    """The folder of the job: `job/trajs`, `job/results` and `job/logs/run_evaluation/RUN/MODEL` all give `job`."""
    if harness_names(folder):
        folder = folder.parent.parent
    while folder.name and not own_words(folder.name):
        folder = folder.parent
    return folder


def name_of(home: PurePath) -> str:
    """Empty for a folder that holds anything. A person's own folder must not name a job, which exports keep."""
    personal = home.parent.name in ("home", "Users") or home.name.lower() in ("downloads", "desktop", "documents")
    return "" if personal or home.parts[1:] in (("tmp",), ("root",)) else stem(home.name)


def names_job(evaluation: str, job: str) -> bool:
    """Whether the name of an evaluation, such as MODEL.RUN, ends in the name of this job."""
    return bool(job) and (evaluation == job or evaluation.endswith((f".{job}", f"__{job}", f"/{job}")))


def shared_depth(one: PurePath, other: PurePath) -> int:
    pairs = list(zip(one.parts, other.parts, strict=False))
    return next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
