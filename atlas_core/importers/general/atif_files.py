"""One ATIF run can lie in several files: continuations and subagents, each named by an earlier file."""

import dataclasses
import posixpath
from typing import Any

from atlas_core.files.json_text import read_neighbour
from atlas_core.importers.base import Document, Note
from atlas_core.importers.chat import as_dict, as_list, as_text
from atlas_core.importers.general.atif_steps import subagent_refs

Trajectory = dict[str, Any]


def is_trajectory(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).upper().startswith("ATIF")


def _file_name(ref: Any) -> str:
    return posixpath.basename((as_text(ref) or "").replace("\\", "/"))


def chain(document: Document, path: str, first: Trajectory, notes: list[Note]) -> list[Trajectory]:
    """The trajectory at `path` from the document's folder, and its continuations beside it."""
    found, seen = [first], {_file_name(path)}
    while (name := _file_name(found[-1].get("continued_trajectory_ref"))) and name not in seen:
        seen.add(name)
        following = read_neighbour(document, posixpath.join(posixpath.dirname(path), name))
        if following is None or not is_trajectory(following.value):
            notes.append(Note(f"the run continues in {name}, which is missing, so its end is too"))
            break
        found.append(following.value)
    return found


def subagent_files(trajectories: list[Trajectory]) -> set[str]:
    refs = (ref for part in trajectories for step in as_list(part.get("steps")) for ref in subagent_refs(step))
    return {_file_name(ref.get("trajectory_path")) for ref in refs} - {""}


def _named_files(document: Document) -> set[str]:
    parts = chain(document, document.name, document.value, [])
    return subagent_files(parts) | {_file_name(part.get("continued_trajectory_ref")) for part in parts}


def _candidates(document: Document) -> list[str]:
    """The files that may be this one's parent. The whole folder is searched only if it looks like a part."""
    name, trajectory = document.name, document.value
    name_parts = name.split(".")
    likely = ["trajectory.json", *(".".join([*name_parts[:n], "json"]) for n in range(1, len(name_parts) - 1))]
    extra = as_dict(as_dict(trajectory.get("agent")).get("extra"))
    copies = any(as_dict(step).get("is_copied_context") for step in as_list(trajectory.get("steps")))
    if copies or "parent_session_id" in extra or "continuation_index" in extra:
        likely += [other for other in document.folder.log_names() if other.endswith(".json")]
    return [other for other in dict.fromkeys(likely) if other != name]


def parent_of(document: Document) -> Document | None:
    """The file in the same folder that names this one as its continuation or subagent."""
    name = document.name
    for other in _candidates(document):
        if not document.folder.mentions(other, name, "continued_trajectory_ref"):
            continue
        if (found := read_neighbour(document, other)) is None or not is_trajectory(found.value):
            continue
        found = dataclasses.replace(found, folder=document.folder)
        # Of two files that name each other, the first by name holds the run.
        if name in _named_files(found) and (other < name or other not in _named_files(document)):
            return found
    return None
