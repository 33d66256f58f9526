"""Tells a research run's harness and report from the names of its files."""

import re
from collections.abc import Callable, Collection, Iterator

Listing = Callable[[str], Collection[str]]  # what a folder of the run holds, as `Folder.names` gives it

MLR_AGENT, AI_SCIENTIST, AI_SCIENTIST_V2 = "mlr-agent", "ai-scientist-v1", "ai-scientist-v2"
RESEARCH_CLAW_BENCH = "researchclawbench"
# A report in one of these belongs to the folder above.
REPORT_FOLDERS = ("workspace", "report", "reports", "paper", "latex", "writeup", "docs", "results", "output", "outputs")
MLR_LOG = re.compile(r"([\w-]+)_log\.log")  # named after the coding agent
_DEEPEST = 2
_ENDINGS = (".md", ".tex", ".pdf")  # the best source of text first
_REPORT = re.compile(
    r"(?:(?:final|research|technical|experiment|project|study|analysis)[ _-]){0,2}"
    r"(paper|manuscript|report|write-?up)(?:[ _-](?:final|draft|v?\d+))?"
)


def harness_of(names: Listing) -> str | None:
    """A harness whose layout is known. Its folders are runs whatever else they hold, even with no report."""
    top = set(names("."))
    if {"idea.md", "proposal.md", "related_work.md"} <= top and (
        top & {"results/", "paper.md", "claude_code/", "claude_output.json"} or any(map(MLR_LOG.fullmatch, top))
    ):
        return MLR_AGENT
    has_history = any(name.endswith("_aider.txt") for name in top)
    has_paper = "latex/" in top or any(name.endswith(".pdf") for name in top)
    # A template, which is no run, has a baseline and a paper too, but neither notes nor a history.
    if ({"notes.txt", "run_0/"} <= top and has_paper) or (has_history and top & {"run_0/", "experiment.py"}):
        return AI_SCIENTIST
    if (top & {"token_tracker.json", "bfts_config.yaml"} and top & {"idea.md", "idea.json"}) or (
        "experiments/" in top
        and ("token_tracker.json" in top or {"idea.md", "draft_summary.json"} <= set(names("experiments")))
    ):
        return AI_SCIENTIST_V2
    if {"INSTRUCTIONS.md", "_meta.json"} <= top or {"data.json", "files.json", "output.json"} <= top:
        return RESEARCH_CLAW_BENCH
    if {"data.json", "workspace/"} <= top and ("files.json" in top or "INSTRUCTIONS.md" in names("workspace")):
        return RESEARCH_CLAW_BENCH
    return None


def _documents(names: Listing, prefix: str = "") -> Iterator[str]:
    for name in names(prefix or "."):
        if name.lower().endswith(_ENDINGS):
            yield prefix + name
        elif name.endswith("/") and name[:-1].lower() in REPORT_FOLDERS and prefix.count("/") < _DEEPEST:
            yield from _documents(names, prefix + name)


def _rank(path: str, folder_name: str, is_run: bool) -> int | None:
    """How surely a document is the report, the surest being 0."""
    *folders, name = path.lower().split("/")
    stem, _, ending = name.rpartition(".")
    if found := _REPORT.fullmatch(stem):
        return int(found[1] == "report")
    if ending == "tex" and stem == "main":
        return 1
    if ending == "tex" and stem == "template" and is_run:
        return 1
    if ending != "md" and not folders and stem == folder_name.lower():
        return 2
    if not is_run:
        return None
    if ending != "md" and not folders:
        return 3 if "final" in stem else 4
    return 5 if stem.startswith(("paper", "report")) else 6 if stem in ("results", "findings") else None


def may_be_report(path: str) -> bool:
    """True for a document that `--format research-folder` could take for a report."""
    name = path.replace("\\", "/").rpartition("/")[2]
    return name.lower().endswith(_ENDINGS) and _rank(name, "", is_run=True) is not None


def report_of(names: Listing, folder_name: str, is_run: bool) -> str | None:
    """The report's path. Where the folder is known to be a run, less telling names count too."""
    ranked = [
        (rank, _ENDINGS.index(f".{path.lower().rpartition('.')[2]}"), path.count("/"), path)
        for path in _documents(names)
        if (rank := _rank(path, folder_name, is_run)) is not None
    ]
    best = min((each[:3] for each in ranked), default=None)
    return max((each[3] for each in ranked if each[:3] == best), default=None)  # the last of numbered drafts
