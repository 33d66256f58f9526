"""Decides whether an incoming run is one that is already stored."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass

from msgspec.structs import replace

from atlas_core.importers.masking import masked_alike
from atlas_core.records import (
    UNNAMED,
    Message,
    Provenance,
    Run,
    digest,
)

TASK_IN_LOG = "task_in_log"  # in the details of a run whose task a table has set
_CORRECTABLE = ("model", "agent", "benchmark", "suite")


@dataclass(frozen=True)
class MatchContext:
    """What is known about an incoming run's import."""

    overrides: Mapping[str, str]  # the names that flags gave
    file_versions: Set[str]  # the digests of its file, and of the stored files whose runs are all in it
    people: Set[str]  # the labellers that are persons
    label: Callable[[Run], Run] | None = None  # the import's label step; None unless the run was just read from its log


def provenance(run: Run) -> Provenance:
    assert run.provenance, "importers give every run its provenance"
    return run.provenance


def names_of(run: Run) -> dict[str, str]:
    return {name: getattr(run, name) for name in _CORRECTABLE}


def is_unnamed(run: Run) -> bool:
    return run.model.startswith(UNNAMED)


def same_file(stored: Run, incoming: Run) -> bool:
    return provenance(stored).file_digest == provenance(incoming).file_digest


def _plain(system: str) -> str:
    model, _, agent = system.partition("\n")
    return f"{model}\n{agent.partition(', ')[0]}"


def _same_system(stored: Run, incoming: Run, context: MatchContext) -> bool:
    """True if their current names are equal, or if their files stated the same system and no flag contradicts it."""
    stated = provenance(stored).system
    contradicted = any(getattr(stored, name) != value for name, value in context.overrides.items())
    now = provenance(incoming).system or ""
    # Before a run's job is known, its agent's name lacks the job's settings.
    respelt = bool(stored.job) != bool(incoming.job) and (incoming.unique_id or _plain(stated or "") == _plain(now))
    alike = stated == now or respelt
    return names_of(stored) == names_of(incoming) or (stated is not None and alike and not contradicted)


def _same_record(stored: Run, incoming: Run, context: MatchContext) -> bool:
    """True if both were read from the same raw record of the same system.

    Two systems can write identical records: a bare row, a crash, a short run at temperature 0. So where the names
    differ, the record must come from the same file, or have a transcript and no sign of being another system's.
    """
    old, new = provenance(stored), provenance(incoming)
    if old.fingerprint != new.fingerprint:
        return False
    if names_of(stored) == names_of(incoming):
        return True
    from_same_file = old.file_digest in context.file_versions
    if incoming.messages or incoming.steps:
        return from_same_file or is_unnamed(stored) or is_unnamed(incoming) or _same_system(stored, incoming, context)
    alike = old.system == new.system or (incoming.unique_id and _same_system(stored, incoming, context))
    return from_same_file and (bool(context.overrides) or alike or not (old.system and new.system))


def match_keys(run: Run, file_digests: Iterable[str]) -> set[tuple[str, str, str]]:
    """A record with no transcript or id of its own can only be a run with which it shares one of these."""
    known = provenance(run)
    facts = [("model", run.model), *(("file", file) for file in file_digests)]
    if known.system:
        facts.append(("stated model", known.system.partition("\n")[0]))
    return {(known.base_id, *fact) for fact in facts}


def _continues(short: Message, long: Message) -> bool:
    return short == long or (
        short.role == long.role == "assistant"
        and long.tool_calls[: len(short.tool_calls)] == short.tool_calls
        and long.content.startswith(short.content)
        and long.reasoning.startswith(short.reasoning)
    )


def _grew_into(short: Run, long: Run) -> bool:
    """True if `long` is `short` with more written. A retry after a harness error is another run."""
    place = ("task_id", "variant", "trial", "condition", "origin")
    if short.messages and short.outcome_from:  # a table's outcome, not the log's own
        short = replace(short, outcome="unscored")
    if short.outcome == "error" or any(getattr(short, name) != getattr(long, name) for name in place):
        return False
    if not short.messages and (short.steps or short.outcome not in (long.outcome, "unscored")):
        return False
    short, long = masked_alike(short, long)
    final = len(short.messages)
    if short.outcome == "unscored":  # its last reply may have been half written
        final = max((n for n, m in enumerate(short.messages) if m.role == "assistant"), default=final)
    if len(long.messages) < len(short.messages) or long.messages[:final] != short.messages[:final]:
        return False
    if not all(map(_continues, short.messages[final:], long.messages[final:])):
        return False
    return long.messages != short.messages or (short.outcome == "unscored" != long.outcome)


def supersedes(incoming: Run, stored: Run) -> bool:
    """Whether it is a later copy of the stored run's log: grown, or where the id allows, scored again or reordered."""
    if _grew_into(stored, incoming):
        return True
    return incoming.unique_id and len(incoming.messages) >= len(stored.messages) and not _grew_into(incoming, stored)


def _same_attempt(stored: Run, incoming: Run, context: MatchContext) -> bool:
    if not incoming.unique_id:
        return _same_system(stored, incoming, context) and (
            _grew_into(stored, incoming) or _grew_into(incoming, stored)
        )
    # A session names its model only with its first reply.
    no_model_yet = None in (provenance(stored).system, provenance(incoming).system)
    return no_model_yet or _same_system(stored, incoming, context)


def with_task_of(stored: Run, incoming: Run) -> Run:
    """A task that a table has set outlasts every later copy of the log."""
    if stored.details.get(TASK_IN_LOG) != incoming.task_id:
        return incoming
    return replace(incoming, task_id=stored.task_id, details={TASK_IN_LOG: incoming.task_id, **incoming.details})


def find_match(candidates: Mapping[int, Run], incoming: Run, context: MatchContext) -> int | None:
    """The key of the stored run that this one is, among those with its base id."""
    same = [key for key, stored in candidates.items() if _same_record(stored, incoming, context)]
    same.sort(key=lambda key: names_of(candidates[key]) != names_of(incoming))
    related = (
        key
        for key, stored in candidates.items()
        if not same_file(stored, incoming) and _same_attempt(stored, with_task_of(stored, incoming), context)
    )
    return same[0] if same else next(related, None)


def unused_id(incoming: Run, taken: Set[str], last: dict[tuple[str, str], str]) -> str:
    """The run's id, extended by a hash of its fingerprint if another run already has it. `last` saves retracing."""
    run_id = last.get(start := (incoming.run_id, provenance(incoming).fingerprint), incoming.run_id)
    while run_id in taken:
        run_id = f"{incoming.run_id}-{digest([run_id, provenance(incoming).fingerprint], 6)}"
    last[start] = run_id
    return run_id


def in_stored_order(run: Run) -> Run:
    return replace(
        run,
        labels=tuple(sorted(run.labels, key=lambda label: label.labeller)),
        checks=tuple(sorted(run.checks, key=lambda check: (check.labeller, check.taxonomy))),
    )
