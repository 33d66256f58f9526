"""Sorts a run's text by who wrote it: its scripts, the files that each wrote, and what the agent typed by hand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from atlas_core.importers.research.artifacts import MAX_BYTES, Artifacts, Unreadable
from atlas_core.importers.research.results.scripts import Script, read_script
from atlas_core.records import ResearchFacts, Run

_MAX_CHARACTERS = 2 * MAX_BYTES
_AGENT_ANSWER = "decision.json"  # a claim, like the report
_CODE = (".py", ".sh", ".r", ".jl", ".m", ".c", ".cpp", ".js", ".ipynb", ".yaml", ".yml", ".toml", ".cfg")
_DOCUMENTS = (".tex", ".md", ".html")
_LINE_PREFIX = re.compile(r"^(?:\s{0,9}\d{1,7}[\t→]|\+)")  # of a numbered listing, or of a patch
_IMPORT = re.compile(r"^[ \t]{0,40}(?:from|import) ([\w.]{1,200})", re.MULTILINE)
_WRITTEN_FILE = re.compile(r"(?:(?<![-=<>])>{1,2} ?|(?:Add|Update) File: )([\w./-]{1,300}\.[a-z]{1,5})\b")


@dataclass
class RunEvidence:
    files: dict[str, str] = field(default_factory=dict)
    scripts: list[Script] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # the task, and what tools and users said
    typed: dict[str, str] = field(default_factory=dict)  # lines that the agent wrote before it saw them, to their file
    complete: bool = True

    def written_by(self, script: Script) -> list[str]:
        """The text files that it names as outputs, and that have more of its wording than of any other such script."""
        found = []
        for path, text in self.files.items() if script.writes_text else ():
            name = file_name(path)
            if name in script.outputs:
                rivals = [other for other in self.scripts if other is not script and name in other.outputs]
                if all(_shared(script, other, text) > _shared(other, script, text) for other in rivals):
                    found.append(path)
        return found

    def has_run(self, script: Script) -> bool:
        """True if a log or a tool result has a message that no other script prints."""
        own = script.texts.difference(*(other.texts for other in self.scripts if other is not script))
        messages = [text for text in own if len(text) > 15 and " " in text][:200]
        logs = [text for path, text in self.files.items() if path.endswith((".log", ".txt", ".out"))]
        source = {bare(line) for line in script.lines}
        shown = "\n".join(
            line for text in (*logs, *self.results) for line in text.splitlines() if bare(line) not in source
        )
        return any(message in shown for message in messages)


def _shared(script: Script, other: Script, text: str) -> int:
    return sum(literal in text[:100_000] for literal in script.texts - other.texts if len(literal) > 5)


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def is_code(path: str) -> bool:
    return path.lower().endswith(_CODE)


def bare(line: str) -> str:
    return _LINE_PREFIX.sub("", line).strip()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Its runs of four words, most of which a draft or another format of it shares."""
    found = re.findall("[a-z]{3,}", text.lower())
    return set(zip(found, found[1:], found[2:], found[3:], strict=False))


def _read_transcript(run: Run, evidence: RunEvidence) -> None:
    seen: set[str] = set()
    said: set[str] = set()  # a harness that applies edits from the agent's prose also quotes them back
    evidence.results.append(run.task.instruction)
    for message in run.messages:
        lines = message.content.splitlines()
        if message.role == "assistant":
            said.update(map(bare, lines))
        else:
            new = [line for line in lines if bare(line) not in said]
            evidence.results.append("\n".join(new))
            seen.update(map(bare, new))
        for call in message.tool_calls:
            arguments = call.arguments if isinstance(call.arguments, dict) else {}
            text = "\n".join(_strings(call.arguments))
            targets = [*_strings([arguments.get("file_path"), arguments.get("path")])] or _WRITTEN_FILE.findall(text)
            # A command that writes code, or several files, may hold settings.
            if len(set(targets)) == 1 and not is_code(targets[0]):
                for line in map(bare, text.splitlines()):
                    if line not in seen:
                        evidence.typed.setdefault(line, file_name(targets[0]))


def read_evidence(report: str, run: Run, artifacts: Artifacts) -> RunEvidence:
    evidence, characters, phrases = RunEvidence(complete=artifacts.complete), 0, _phrases(report)
    facts = run.research or ResearchFacts()
    # The log's file mixes results with the agent's own words, so its messages are read instead, where it has them.
    skip = (facts.report_file, "" if facts.log_unsplit else facts.log_file)
    for path in artifacts.files:
        if path in skip or file_name(path) == _AGENT_ANSWER or path.lower().endswith(".pdf"):
            continue
        try:
            text = artifacts.text(path)
        except Unreadable:
            continue
        characters += len(text)
        if characters > _MAX_CHARACTERS or artifacts.entries[path].size > MAX_BYTES:
            return RunEvidence(complete=False)
        is_copy = path.endswith(_DOCUMENTS) and 2 * len(phrases & _phrases(text)) > len(phrases)
        if not is_copy and text.split() != report.split():
            evidence.files[path] = text
    sources = {path: text for path, text in evidence.files.items() if path.endswith(".py")}
    imported = {module.rpartition(".")[2] for text in sources.values() for module in _IMPORT.findall(text)}
    scripts = (read_script(path, text, file_name(path)[:-3] in imported) for path, text in sources.items())
    evidence.scripts = [script for script in scripts if script]
    _read_transcript(run, evidence)
    return evidence
