"""Names that a log's path gives: by the user's `--layout`, or by common habits where the log lacks them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from atlas_core.errors import UsageError
from atlas_core.files.archives import ARCHIVE_ENDING
from atlas_core.importers.base import Note, Reading
from atlas_core.importers.benchmark_names import DEFAULT_BENCHMARKS
from atlas_core.ingest.finding import WHOLE_FOLDER
from atlas_core.ingest.jobs.places import INSTANCE_ID, home_of, name_of, own_words, stem
from atlas_core.paths import TRIAL_IN_NAME
from atlas_core.records import UNNAMED, Job, Run

Names = dict[str, Any]  # by the fields of Run
_FIELDS = {name: name for name in ("model", "agent", "benchmark", "suite", "condition", "trial", "job")}
_FIELDS |= {"task": "task_id", "task_id": "task_id"}
_EXAMPLE = "as in '{model}/{task}/trial-{trial}/*'"
_ANY_LOG = re.compile("|messages?|conversation|chat|session|history|trace|agent")
_NAMED_BY_HARNESS = re.compile(r"rollout-\d.*|session-\d.*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NEAR = 4  # parts at the end of a path


@dataclass(frozen=True)
class Layout:
    """Without a pattern, it guesses."""

    pattern: str = ""

    def __post_init__(self) -> None:
        if self.pattern and not self._expression.groupindex:
            raise UsageError(f"--layout {self.pattern!r} names nothing. Put a name in braces, {_EXAMPLE}.")

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        """It is matched against the end of a path."""
        wildcards, found, seen = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*"}, [], set()
        text = ARCHIVE_ENDING.sub("", self.pattern.replace("\\", "/").removeprefix("./").lstrip("/"))
        for piece in re.split(r"(\{[^{}]*\}|\*\*/?|\*)", text + "*" * text.endswith("/")):
            if not {"{", "}"} & set(piece):
                found.append(wildcards.get(piece) or re.escape(piece))
            elif field := piece[0] + piece[-1] == "{}" and _FIELDS.get(piece[1:-1]):
                value = "[0-9]{1,9}" if field == "trial" else "[^/]+?"
                found.append(f"(?P={field})" if field in seen else f"(?P<{field}>{value})")
                seen.add(field)
            else:
                known = ", ".join(f"{{{name}}}" for name in _FIELDS if name != "task_id")
                raise UsageError(f"--layout cannot have {piece!r}. Choose from {known}, {_EXAMPLE}.")
        return re.compile(f"(?:^|/){''.join(found)}$")

    @property
    def fields(self) -> list[str]:
        return list(self._expression.groupindex)

    def names(self, path: str | PurePath) -> Names:
        """Empty if the path does not fit."""
        path = PurePath(ARCHIVE_ENDING.sub("", PurePath(path).as_posix()))
        if path.name == WHOLE_FOLDER and not self.pattern.endswith(("/*", "/")):
            path = path.parent
        if not self.pattern:
            return _guessed(path)
        # A closing `*` also stands for the files in further folders.
        tried = (path, *path.parents) if self.pattern.endswith(("/*", "/")) else (path,)
        found = next(filter(None, (self._expression.search(each.as_posix()) for each in tried)), None)
        return {k: int(v) if k == "trial" else v for k, v in found.groupdict().items()} if found else {}

    def apply(self, reading: Reading, path: PurePath) -> None:
        """Changes `reading` in place. A pattern overrules the log, and a guess only fills its gaps."""
        names, runs = self.names(path), reading.runs
        lacks_task = any(note.about == "task_id" for note in reading.notes)
        if not self.pattern:
            names = _gaps(names, runs[0], lacks_task) if len(runs) == 1 else {}
            names = names if reading.format in DEFAULT_BENCHMARKS else {}
        elif not names:
            reading.notes.append(Note("its path does not fit --layout, so it keeps the names that it has"))
        elif "task_id" in names and not lacks_task and len({run.task_id for run in runs}) > 1:
            del names["task_id"]
            reading.notes.append(Note("it holds several tasks, which keep their own names"))
        if not names:
            return
        reading.from_path = tuple(name for name in names if name != "job")
        reading.notes = [note for note in reading.notes if note.about not in names]
        if not self.pattern:
            listed = " and ".join(name.removesuffix("_id") for name in names)
            reading.notes.append(Note(f"its path gives the {listed}; --layout says how to read the path"))
        job = names.pop("job", None)
        runs = [replace(run, job=replace(run.job or Job(job), name=job)) for run in runs] if job else runs
        reading.runs = [replace(run, **names) for run in runs]


def _guessed(path: PurePath) -> Names:
    """Knows the name of a SWE-bench instance, and MODEL/TASK/trial-N where the file's own name says nothing."""
    parts = [*path.parts[:-1], stem(path.name)]
    near = range(len(parts) - 1, max(len(parts) - _NEAR, 0) - 1, -1)
    task = next((n for n in near if INSTANCE_ID.fullmatch(parts[n])), None)
    trial, number = next(((n, found) for n in near if (found := TRIAL_IN_NAME.fullmatch(parts[n]))), (None, None))
    names: Names = {"trial": int(number[2][:9])} if number else {}
    says_nothing = _ANY_LOG.fullmatch(own_words(parts[-1])) or _NAMED_BY_HARNESS.fullmatch(parts[-1])
    if task is None and trial and trial >= len(parts) - 2 and (says_nothing or trial == len(parts) - 1):
        task = trial - 1 if own_words(parts[trial - 1]) else None
    if task is not None:
        names["task_id"] = parts[task]
        if trial is not None and (model := name_of(home_of(PurePath(*parts[: min(task, trial)])))):
            names["model"] = model
    return names


def _gaps(names: Names, run: Run, lacks_task: bool) -> Names:
    if run.job and run.job.name and not run.outcome_from:  # its harness has named it
        return {}
    lacking = {
        "task_id": lacks_task,
        "trial": run.trial is None,
        "model": run.model.startswith(UNNAMED) and (lacks_task or names.get("task_id") == run.task_id),
    }
    return {name: names[name] for name in lacking if lacking[name] and name in names}
