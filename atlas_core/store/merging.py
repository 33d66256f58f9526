"""Merges an incoming copy of a run with the stored one."""

import re
from collections.abc import Mapping, Set
from typing import Literal, NamedTuple

from msgspec.structs import replace

from atlas_core.failure_modes import UNKNOWN_MODE
from atlas_core.importers.benchmark_names import DEFAULT_BENCHMARKS, data_set_names
from atlas_core.importers.masking import masked_as
from atlas_core.labellers.failure_modes import with_failure_mode
from atlas_core.records import (
    BUILT_IN_LABELLERS,
    Run,
)
from atlas_core.store.identity import (
    TASK_IN_LOG,
    MatchContext,
    in_stored_order,
    is_unnamed,
    names_of,
    provenance,
    same_file,
    supersedes,
    with_task_of,
)
from atlas_core.store.rereading import reread, with_moved_labels
from atlas_core.store.verdicts import verdicts_of, with_verdict

Change = Literal["added", "completed", "updated", "unchanged"]
_RULE_INPUTS = ("task", "policy", "benchmark", "suite", "messages", "outcome", "evidence", "termination")
DERIVED = ("steps", "measures", "procedure", "failure_mode", "fault")


class MergedRun(NamedTuple):
    run: Run
    change: Change
    kept_labels: int = 0  # people's labels that the incoming copy lacks or words differently


def _merged_names(stored: Run, incoming: Run, overrides: Mapping[str, str]) -> dict[str, str]:
    """The stored names, which a user may have corrected, unless a flag corrects them or the model was unnamed."""
    names = names_of(stored)
    if is_unnamed(stored) and not is_unnamed(incoming):
        names = names_of(incoming)
    elif is_unnamed(stored) and stored.source == incoming.source and not same_file(stored, incoming):
        names["model"] = incoming.model  # once a file holds several runs, their model is named after the file
    return names | dict(overrides)


def _with_verdicts(run: Run, incoming: Run, ignored: Set[str], people: Set[str]) -> tuple[Run, int]:
    """A labeller's new verdicts replace its old ones, but a person's are merged, as is one that gave no answer."""
    kept_labels = 0
    for verdict in verdicts_of(incoming):
        check = verdict.check
        if check.labeller not in ignored:
            answered = check.labeller in BUILT_IN_LABELLERS or set(check.codes) != set(check.failed)
            run, kept = with_verdict(run, verdict, replaces=answered and check.labeller not in people)
            kept_labels += kept * (check.labeller in people)
    return run, kept_labels


def _same_rule_inputs(run: Run, incoming: Run) -> bool:
    return all(getattr(run, name) == getattr(incoming, name) for name in _RULE_INPUTS)


def _names_from_job(stored: Run, incoming: Run) -> dict[str, str]:
    """What a log alone could not name, where its job now does."""
    if not incoming.job:
        return {}
    names = {} if TASK_IN_LOG in stored.details or (stored.job and stored.job.name) else {"task_id": incoming.task_id}
    if stored.suite == "default" and (stored.benchmark in DEFAULT_BENCHMARKS or data_set_names(stored.benchmark)):
        names |= {"benchmark": incoming.benchmark}
    if stored.suite == "default" and names.get("benchmark", stored.benchmark) == incoming.benchmark:
        names |= {"suite": incoming.suite}
    return names


def _with_result_of(stored: Run, incoming: Run, context: MatchContext) -> Run:
    """A log that completes a run without text, but comes without its reports, takes that run's outcome and mode."""
    completes = incoming.messages and stored.steps and not stored.messages
    if not completes or provenance(stored).fingerprint != provenance(incoming).fingerprint:
        return incoming
    if incoming.outcome == "unscored" != stored.outcome:
        result = {name: getattr(stored, name) for name in ("outcome", "score", "outcome_from", "failure_mode")}
        incoming = replace(incoming, **result, job=stored.job or incoming.job)
        return context.label(incoming) if context.label else incoming
    if incoming.failure_mode == UNKNOWN_MODE and stored.outcome == "failure":
        return with_failure_mode(replace(incoming, failure_mode=stored.failure_mode))
    return incoming


def _task_now_read(stored: Run, incoming: Run) -> dict[str, str]:
    """The task, where an earlier release made one up or could not read the record's names."""
    made_up = re.fullmatch(r"(?:prompt|run)-[0-9a-f]{8}", stored.task_id)
    unread = is_unnamed(stored) and not provenance(stored).system and provenance(incoming).system
    return {"task_id": incoming.task_id} if (made_up or unread) and TASK_IN_LOG not in stored.details else {}


def merge_runs(stored: Run, incoming: Run, context: MatchContext) -> MergedRun:
    """What to store when `incoming` is another copy of `stored`."""
    incoming = _with_result_of(stored, with_task_of(stored, incoming), context)
    if not context.label or bool(stored.messages) != bool(incoming.messages) or incoming.table_row:
        return _merge_copies(stored, incoming, context)
    current, old, new = stored, provenance(stored), provenance(incoming)
    if old.fingerprint == new.fingerprint:
        current = reread(
            replace(stored, **_task_now_read(stored, incoming) | _names_from_job(stored, incoming)), incoming
        )
        if current != stored and not _same_rule_inputs(current, incoming):
            current = context.label(current)
    # Names that no user chose, and that were given before the run's job or settings were known.
    gains_settings = (new.system or "").startswith(f"{old.system}, ") and not (stored.job or incoming.job)
    if (
        (gains_settings or (incoming.job and not stored.job))
        and new.system
        and old.system == f"{stored.model}\n{stored.agent}"
    ):
        names = {"model": incoming.model, "agent": incoming.agent}
        current = replace(current, **names, provenance=replace(old, system=new.system))
    merged = _merge_copies(current, incoming, context)
    unchanged = replace(merged.run, collections=stored.collections) == stored
    return merged._replace(change="unchanged" if unchanged else "updated")


def _merge_copies(stored: Run, incoming: Run, context: MatchContext) -> MergedRun:
    same_record = provenance(stored).fingerprint == provenance(incoming).fingerprint
    superseded = not same_record and supersedes(incoming, stored)
    completed = bool(incoming.messages) and not stored.messages
    regraded = incoming.threshold is not None and len(incoming.messages) >= len(stored.messages)
    gains_task = bool(incoming.task.instruction) and not stored.task.instruction
    use_incoming = superseded or completed or (same_record and (regraded or gains_task))
    run = replace(
        incoming if use_incoming else stored,
        run_id=stored.run_id,
        collections=stored.collections,
        **_merged_names(stored, incoming, context.overrides),
    )
    if same_record:  # a bundled run may have been given a condition of its own
        run = replace(run, condition=stored.condition, job=run.job or stored.job)
        if run.research:  # a copy of its folder may have any name
            run = replace(run, task_id=stored.task_id)
        if stored.evidence and not run.evidence:  # an export from before evidence was kept
            run = replace(run, evidence=stored.evidence)
        run = masked_as(run, incoming)  # the latest import decides whether secrets are kept
    kept_labels = 0
    if same_record or superseded:
        # What was derived from a poorer copy, or under another procedure's names, must not replace what is stored.
        use_derived = use_incoming or _same_rule_inputs(run, incoming)
        labelled = with_moved_labels(stored, incoming) if superseded else stored
        checks = labelled.checks
        if superseded and not completed:
            checks = tuple(replace(check, stale=True) for check in checks)
        run = replace(run, labels=labelled.labels, checks=checks)
        incoming = with_moved_labels(incoming, run)  # an export may hold another reading of the log
        run, kept_labels = _with_verdicts(run, incoming, set() if use_derived else BUILT_IN_LABELLERS, context.people)
        if use_derived:
            run = replace(run, **{name: getattr(incoming, name) for name in DERIVED})
            if run.evidence != incoming.evidence:
                run = with_failure_mode(run)
            if incoming.research:  # its rule's labels rest on the files that this import saw
                run = replace(run, research=incoming.research, details=incoming.details)
    run = in_stored_order(run)
    change: Change = "completed" if completed else "unchanged" if run == stored else "updated"
    collections = tuple(dict.fromkeys((*stored.collections, *incoming.collections)))
    return MergedRun(replace(run, collections=collections), change, kept_labels)
