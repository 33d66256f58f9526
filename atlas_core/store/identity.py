"""Decides whether an incoming run is one already stored, and what the two make together."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from atlas_core.records import (
    BUILT_IN_LABELLERS,
    ONE_ATTEMPT,
    THRESHOLD,
    UNNAMED,
    Check,
    Message,
    Provenance,
    Run,
    digest,
)

Change = Literal["added", "completed", "updated", "unchanged"]
_CORRECTABLE = ("model", "agent", "benchmark", "suite")


@dataclass(frozen=True)
class Setting:
    """What is known around an incoming run."""

    overrides: Mapping[str, str]  # the names that flags gave
    lineage: Set[str]  # the digests of its file, and of the stored files that it holds whole
    people: Set[str]  # the labellers that are persons


def provenance(run: Run) -> Provenance:
    assert run.provenance, "importers give every run its provenance"
    return run.provenance


def _names(run: Run) -> dict[str, str]:
    return {name: getattr(run, name) for name in _CORRECTABLE}


def _unnamed(run: Run) -> bool:
    return run.model.startswith(UNNAMED)


def _same_system(stored: Run, incoming: Run, setting: Setting) -> bool:
    """By their names now, or by the names that their files stated, unless a flag says otherwise."""
    stated = provenance(stored).system
    contradicted = any(getattr(stored, name) != value for name, value in setting.overrides.items())
    return _names(stored) == _names(incoming) or (
        stated is not None and stated == provenance(incoming).system and not contradicted
    )


def _same_record(stored: Run, incoming: Run, setting: Setting) -> bool:
    """Two systems can write the very same record: a bare row, a crash, a short run at temperature 0.

    So under other names it is the same run only in the same file, or where a transcript vouches for it.
    """
    old, new = provenance(stored), provenance(incoming)
    if old.fingerprint != new.fingerprint:
        return False
    if _names(stored) == _names(incoming):
        return True
    same_file = old.file_digest in setting.lineage
    if incoming.messages or incoming.steps:
        return same_file or _unnamed(stored) or _unnamed(incoming) or _same_system(stored, incoming, setting)
    return same_file and (bool(setting.overrides) or old.system == new.system or not (old.system and new.system))


def _continues(short: Message, long: Message) -> bool:
    return short == long or (
        short.role == long.role == "assistant"
        and long.tool_calls[: len(short.tool_calls)] == short.tool_calls
        and long.content.startswith(short.content)
        and long.reasoning.startswith(short.reasoning)
    )


def _grew(short: Run, long: Run) -> bool:
    """Whether `long` is `short` with more written. A retry after a harness error is another run."""
    place = ("task_id", "variant", "trial", "condition", "origin")
    if short.messages and "outcome_from" in short.details:  # a table's, not the log's own
        short = replace(short, outcome="unscored")
    if short.outcome == "error" or any(getattr(short, name) != getattr(long, name) for name in place):
        return False
    if not short.messages and (short.steps or short.outcome not in (long.outcome, "unscored")):
        return False
    settled = len(short.messages)
    if short.outcome == "unscored":  # its last reply may have been half written
        settled = max((n for n, m in enumerate(short.messages) if m.role == "assistant"), default=settled)
    if len(long.messages) < len(short.messages) or long.messages[:settled] != short.messages[:settled]:
        return False
    if not all(map(_continues, short.messages[settled:], long.messages[settled:])):
        return False
    return long.messages != short.messages or (short.outcome == "unscored" != long.outcome)


def _one_attempt(run: Run) -> bool:
    return bool(ONE_ATTEMPT.fullmatch(provenance(run).base_id))


def _supersedes(incoming: Run, stored: Run) -> bool:
    """Whether it is a later copy of the stored run's log: grown, or where the id allows, scored again or reordered."""
    if _grew(stored, incoming):
        return True
    return _one_attempt(incoming) and len(incoming.messages) >= len(stored.messages) and not _grew(incoming, stored)


def _same_attempt(stored: Run, incoming: Run, setting: Setting) -> bool:
    if not _one_attempt(incoming):
        return _same_system(stored, incoming, setting) and (_grew(stored, incoming) or _grew(incoming, stored))
    # A session names its model only with its first reply.
    unsaid = None in (provenance(stored).system, provenance(incoming).system)
    return unsaid or _same_system(stored, incoming, setting)


def find_match(candidates: Mapping[int, Run], incoming: Run, setting: Setting) -> int | None:
    """The key of the stored run that this one is, among those with its base id."""
    same = [key for key, stored in candidates.items() if _same_record(stored, incoming, setting)]
    same.sort(key=lambda key: _names(candidates[key]) != _names(incoming))
    related = (
        key
        for key, stored in candidates.items()
        if provenance(stored).file_digest != provenance(incoming).file_digest
        and _same_attempt(stored, incoming, setting)
    )
    return same[0] if same else next(related, None)


def unused_id(incoming: Run, taken: Set[str]) -> str:
    """Another run holds this id, so the newcomer's is extended by what sets it apart."""
    run_id = incoming.run_id
    while run_id in taken:
        run_id = f"{incoming.run_id}-{digest([run_id, provenance(incoming).fingerprint], 6)}"
    return run_id


def in_stored_order(run: Run) -> Run:
    return replace(
        run,
        labels=tuple(sorted(run.labels, key=lambda label: label.labeller)),
        checks=tuple(sorted(run.checks, key=lambda check: (check.labeller, check.taxonomy))),
    )


def _both_passes(first: Check, second: Check) -> Check:
    def joined(field: str) -> tuple[str, ...]:
        return (*(code for code in getattr(first, field) if code not in second.codes), *getattr(second, field))

    if set(second.failed) == set(second.codes):  # an unfinished pass does not undo a finished one
        return first
    drawn = first if first.random_sample else second
    return replace(
        second,
        codes=tuple(dict.fromkeys((*first.codes, *second.codes))),
        not_applicable=joined("not_applicable"),
        failed=joined("failed"),
        random_sample=drawn.random_sample,
        chance=drawn.chance,
    )


def _with_verdicts(run: Run, stored: Run, incoming: Run, ignored: Set[str], people: Set[str], outdated: bool) -> Run:
    """A labeller's new verdicts replace its old ones. A person's are only ever added to."""
    checks = {(c.labeller, c.taxonomy): replace(c, stale=c.stale or outdated) for c in stored.checks}
    new = {(c.labeller, c.taxonomy): c for c in incoming.checks if c.labeller not in ignored}
    for key, check in new.items():
        checks[key] = _both_passes(checks[key], check) if key in checks and check.labeller in people else check
    kept = [x for x in stored.labels if x.labeller in people or (x.labeller, x.taxonomy) not in new]
    added = [x for x in incoming.labels if x.labeller not in ignored and x not in kept]
    return replace(run, labels=(*kept, *added), checks=tuple(checks.values()))


def merged(stored: Run, incoming: Run, setting: Setting) -> tuple[Run, Change]:
    same_record = provenance(stored).fingerprint == provenance(incoming).fingerprint
    grown = not same_record and _supersedes(incoming, stored)
    completed = bool(incoming.messages) and not stored.messages
    regraded = THRESHOLD in incoming.details and len(incoming.messages) >= len(stored.messages)
    better = same_record and (regraded or (bool(incoming.task.instruction) and not stored.task.instruction))
    # Names that a user corrected stay, unless a flag corrects them again or they were unknown.
    # A file that has gained runs may be marked anew.
    gained = stored.source == incoming.source and provenance(stored).file_digest != provenance(incoming).file_digest
    named_now = _unnamed(stored) and (not _unnamed(incoming) or gained)
    names = _names(incoming if named_now and not _unnamed(incoming) else stored)
    names |= ({"model": incoming.model} if named_now else {}) | dict(setting.overrides)
    taken = replace(incoming, run_id=stored.run_id) if grown or completed or better else stored
    run = replace(taken, collections=stored.collections, **names)
    if same_record:  # a bundled run may have been set apart under a condition of its own
        run = replace(run, condition=stored.condition)
    if same_record or grown:
        # What was derived from a poorer copy, or under another procedure's names, must not replace what we have.
        inputs = ("task", "policy", "benchmark", "suite", "messages", "outcome")
        rederived = taken is not stored or all(getattr(run, name) == getattr(incoming, name) for name in inputs)
        ignored = frozenset() if rederived else BUILT_IN_LABELLERS
        run = _with_verdicts(run, stored, incoming, ignored, setting.people, grown and not completed)
        if rederived:
            run = replace(run, steps=incoming.steps, measures=incoming.measures, procedure=incoming.procedure)
            if "research" in incoming.details:  # its rule's labels rest on the files that this import saw
                run = replace(run, details=incoming.details)
    run = in_stored_order(run)
    change: Change = "completed" if completed else "unchanged" if run == stored else "updated"
    return replace(run, collections=tuple(dict.fromkeys((*stored.collections, *incoming.collections)))), change
