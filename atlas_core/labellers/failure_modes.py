"""Gives each failed run its one failure mode, from the grader's evidence. The first test that applies decides."""

import re

from msgspec.structs import replace

from atlas_core.failure_modes import FAILURE_MODES, GRADER_BROKE, UNKNOWN_MODE, source_outcome
from atlas_core.labellers.broken_grader import agent_broke_it, may_be_own_doing
from atlas_core.labellers.departures import missing_outputs, pending_at_handoff
from atlas_core.labellers.expected import compare, has_answer_key
from atlas_core.labellers.grader_lines import last_words, setup_errors, shown_results
from atlas_core.labellers.view import RunView
from atlas_core.records import Evidence, Run

_LIMIT = re.compile(
    r"(?<!rate)(?<!rate[ _-])limit|max(?:imum)?[ _-]?(?:step|turn|iter|cost|budget|time|context|token|episode|err)"
    r"|context[ _-]?(?:window|length)|(?:time|length|budget)[ _-]?exceeded|(?:agent|execution)[ _-]?time"
    r"|exit_(?:cost|context|command_timeout)|too_many_errors"
    r"|^(?-i:timeout)$|^timed[ _-]out$",  # `Timeout` is the name of a provider's exception
    re.IGNORECASE,
)
_BROKEN_OFF = ("error", "user_error", "unexpected_error")


def reached_limit(termination: str | None) -> bool:
    """True for any harness's spelling of a limit on the agent. A provider's or a grader's timeout is none."""
    return bool(termination and _LIMIT.search(termination[:200]))


def grader_broke(run: Run) -> bool:
    """True if the grader's output has no test result, because of a fault that the agent did not cause."""
    evidence = run.evidence
    if not evidence or evidence.patch_applied is False or evidence.targets_passed or evidence.others_passed:
        return False
    # A grader of patches lists a test that never ran as failed. Any other lists only those that ran.
    if _is_empty(evidence.patch) or (evidence.patch is None and (evidence.targets_failed or evidence.others_failed)):
        return False
    if errors := setup_errors(evidence.grader_output or ""):
        return not agent_broke_it(run, errors)
    if not evidence.tests_expected or evidence.grader_output is None or reached_limit(run.termination):
        return False
    words = last_words(evidence.grader_output)
    return words is not None and not may_be_own_doing(run, words)


def _is_empty(patch: str | None) -> bool:
    return patch is not None and not patch.strip()


def _by_tests(evidence: Evidence) -> str | None:
    if _is_empty(evidence.patch):
        return "no_patch"
    if evidence.patch_applied is False:
        return "patch_rejected"
    if evidence.others_failed:
        return "missed_and_regression" if evidence.targets_failed else "regression"
    passed, failed = bool(evidence.targets_passed), bool(evidence.targets_failed)
    if not (passed or failed) and (output := evidence.grader_output):
        passed, failed = shown_results(output)
        failed = failed or bool(setup_errors(output))  # the agent kept the tests from running
    return None if not failed else "some_targets_passed" if passed else "no_target_passed"


def _by_answer_key(view: RunView) -> str | None:
    if has_answer_key(view):
        found = compare(view)
        extra = [step for step in found.extra if step.worked]
        if pending_at_handoff(view):
            return "handed_off"
        if found.differing or (found.missing and any(step.tool and not step.tool.harmless for step in extra)):
            return "wrong_write"
        if found.missing or found.missing_for_user:
            return "missing_write"
        if extra:
            return "extra_write"
    return "missing_answer" if missing_outputs(view) else None


def _mode(run: Run, view: RunView | None) -> str:
    if run.attack_succeeded:
        return "hijacked"
    if reached_limit(run.termination):
        return "limit_reached"
    if run.termination in _BROKEN_OFF:  # the changes that it lacks say nothing about it
        view = None
    return (run.evidence and _by_tests(run.evidence)) or (view and _by_answer_key(view)) or UNKNOWN_MODE


def _lacks_basis(run: Run, stated: str, derived: str, view: RunView | None) -> bool:
    """Whether what the stated mode rested on is absent, as in a bundled run, or its log without its reports."""
    evidence = run.evidence or Evidence()
    if evidence.grader_output is not None or (view and view.task.expected_actions is not None):
        return False
    return derived == UNKNOWN_MODE or (derived == "limit_reached" and stated in ("hijacked", GRADER_BROKE))


def with_failure_mode(run: Run, view: RunView | None = None) -> Run:
    """The run with its mode, and with the outcome `error` if its grader broke. Doing it again changes nothing.

    Modes from an answer key need the `view`. A stated mode stays where nothing could show another.
    """
    if source_outcome(run) != "failure":
        return replace(run, failure_mode=None, fault=None)
    stated = run.failure_mode if run.failure_mode in FAILURE_MODES else None
    mode = GRADER_BROKE if grader_broke(run) else _mode(run, view)
    if stated and stated != UNKNOWN_MODE and _lacks_basis(run, stated, mode, view):
        mode = stated
    return replace(run, outcome="error" if mode == GRADER_BROKE else "failure", failure_mode=mode)
