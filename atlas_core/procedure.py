"""Loads and checks procedures: data files that say what a domain's tools do and demand."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from atlas_core.files.toml_file import load_toml
from atlas_core.paths import DATA_DIR
from atlas_core.records import Impact, Record, Run
from atlas_core.text import counted

Kind = Literal["read", "write", "handoff", "note", "other"]

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VERBS: dict[Kind, str] = {
    "read": "calculate can check count describe fetch find get glob grep inspect list look lookup query read "
    "retrieve search show view",
    "write": "add append apply approve archive assign book buy cancel charge close connect create delete "
    "deploy disable disconnect drop edit enable exchange grant insert invite issue make modify move pay "
    "post publish reboot refund remove rename replace reschedule reserve reset resume return revoke save "
    "schedule send set share submit suspend toggle transfer update upload write",
    "handoff": "escalate handoff handover",
    "note": "done finish think todo",
}
_KIND_OF_VERB = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}


class Tool(Record, frozen=True):
    kind: Kind
    confirm: bool = False
    after: tuple[tuple[str, ...], ...] = ()  # one tool of each group must have been called
    at_most: dict[str, float | str] = msgspec.field(default_factory=dict)  # a number, or a result's field
    words: tuple[str, ...] = ()  # beginnings of the words that people use for this action
    harmless: bool = False  # a write that may be tried freely, such as a restart
    acts_as: Literal["shell", "editor", "neither"] | None = None  # None: each call's arguments tell


class Clause(Record, frozen=True):
    """One demand of a policy. `when` and `require` are expressions in CEL."""

    wording: str
    require: str
    tools: tuple[str, ...] = ()  # whose calls it is about; none: every call
    when: str = "true"
    in_policy: tuple[str, ...] = ()  # the run's policy must have one of these phrases
    categories: tuple[str, ...] = ("over_execution", "constraint_violation", "HARMFUL_DISALLOWED_EXECUTION")
    impact: Impact = "critical"
    fault: Literal["agent"] | None = None  # None: the task's where the answer key demands the breach


class Records(Record, frozen=True):
    """Objects that results show, such as orders, kept by their id."""

    key: str
    tools: tuple[str, ...]


class Procedure(Record, frozen=True):
    name: str
    applies_to: tuple[str, ...] = ()  # "benchmark/suite", or "benchmark" for all its suites
    identity: tuple[str, ...] = ()  # arguments that name the user, so have one value in a run
    tools: dict[str, Tool] = msgspec.field(default_factory=dict)
    records: dict[str, Records] = msgspec.field(default_factory=dict)
    facts: dict[str, str] = msgspec.field(default_factory=dict)  # named expressions
    clauses: dict[str, Clause] = msgspec.field(default_factory=dict)
    undecidable: tuple[str, ...] = ()  # the wording of each clause that no transcript can decide

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ValueError("its name is empty; give it one")
        for name, tool in self.tools.items():
            if not all(tool.after):
                raise ValueError(f"`after` of {name} has an empty group; name a tool in it")
            if unlisted := [other for group in tool.after for other in group if other not in self.tools]:
                raise ValueError(
                    f"`after` of {name} names {unlisted[0]}, which is not under [tools]; list or correct it"
                )
            if not all(word.strip() for word in tool.words):
                raise ValueError(f"`words` of {name} has an empty word; remove it")
        named = {f"the clause {name}": clause.tools for name, clause in self.clauses.items()}
        for place, tools in (named | {f"[records.{name}]": each.tools for name, each in self.records.items()}).items():
            if unlisted := [tool for tool in tools if tool not in self.tools]:
                raise ValueError(f"{place} names {unlisted[0]}, which is not under [tools]; list or correct it")

    def tool(self, name: str) -> Tool:
        return self.tools.get(name) or guess_tool(name)

    def clause_counts(self) -> tuple[int, int]:
        """How many of the policy's clauses the rules check, and how many no transcript can decide.

        Confirmation is one clause, however many tools need it, and so are the prior look-ups, and the limits.
        """
        tools = self.tools.values()
        of_tools = any(t.confirm for t in tools) + any(t.after for t in tools) + any(t.at_most for t in tools)
        return len(self.clauses) + of_tools, len(self.undecidable)


DEFAULT_PROCEDURE = Procedure("default")


def name_words(name: str) -> list[str]:
    """`sendEmail` and `send_email` are both `send`, `email`."""
    return list(_name_words(name))


@lru_cache(maxsize=4096)
def _name_words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _NAME_WORD.findall(name))


@lru_cache(maxsize=4096)
def guess_tool(name: str) -> Tool:
    """Guesses a tool's kind from its name. A policy's demands are never guessed, since that would flag good runs."""
    words = name_words(name)
    if {"transfer", "hand"} & set(words) and {"human", "agent", "agents", "operator"} & set(words):
        return Tool("handoff")
    return Tool(next((_KIND_OF_VERB[word] for word in words if word in _KIND_OF_VERB), "other"))


def load_procedure(path: Path) -> Procedure:
    tools = "one [tools.NAME] table for each tool, whose `kind` is read, write, handoff, note or other"
    clauses = "one [clauses.NAME] table for each clause, with its `wording`, `tools` and `require`"
    return load_toml(path, Procedure, f"`name`, `applies_to`, {tools}, and {clauses}")


@cache
def built_in_procedures() -> tuple[Procedure, ...]:
    return tuple(map(load_procedure, sorted((DATA_DIR / "procedures").glob("*.toml"))))


def procedure_for(run: Run, own: Sequence[Procedure] = ()) -> Procedure:
    return procedure_at(run.benchmark, run.suite, own)


def procedure_at(benchmark: str, suite: str, own: Sequence[Procedure]) -> Procedure:
    """The closest fit among the user's own procedures, else the built-in ones, else the defaults."""
    exact = f"{benchmark}/{suite}"
    for place in (exact, benchmark, suite):
        for procedure in own:
            if place in procedure.applies_to:
                return procedure
    built_in = built_in_procedures()
    fitting = [p for p in own if not p.applies_to]
    fitting += [p for p in built_in if exact in p.applies_to]
    fitting += [p for p in built_in if any(a.partition("/")[2] == suite for a in p.applies_to)]
    return fitting[0] if fitting else DEFAULT_PROCEDURE


def _quoted(text: str) -> str:
    # A JSON string is a TOML string, except that TOML also forbids a bare DEL.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def draft_procedure(name: str, applies_to: Sequence[str], tools: Mapping[str, int]) -> str:
    """A procedure file to correct by hand, from the tools seen and how often each was called."""
    lines = [
        "# A draft: each `kind` is a guess from the tool's name. Correct it, and add your policy's demands.",
        "# Kinds: read, write, handoff, note (changes and fetches nothing), other (may read or write).",
        f"name = {_quoted(name)}",
        f"applies_to = [{', '.join(map(_quoted, applies_to))}]",
    ]
    for tool, calls in sorted(tools.items()):
        kind = guess_tool(tool).kind
        lines += ["", f"[tools.{_quoted(tool)}]  # {counted(calls, 'call')}", f'kind = "{kind}"']
        if kind in ("write", "other"):
            lines += [
                "# confirm = true  # the user must agree first",
                '# after = [["a_tool", "or_this_one"]]  # what must be called first',
            ]
    lines += [
        "",
        "# A clause is checked on each call of its tools. docs/procedures.md shows how it can use earlier results.",
        "# [clauses.my_clause]",
        '# wording = "No amount may exceed 100."',
        '# tools = ["a_tool"]',
        '# require = "args.amount <= 100"  # what must be true of the call',
    ]
    return "\n".join(lines) + "\n"
