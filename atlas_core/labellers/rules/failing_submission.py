import re
from collections.abc import Iterator

from atlas_core.labellers.coding.history import Execution
from atlas_core.labellers.coding.results import failed_tests
from atlas_core.labellers.coding.rule_helpers import closing_step, sentences_to_user
from atlas_core.labellers.engine import Finding, Rule, categories
from atlas_core.labellers.view import RunView

_OWN_CHECK_FAILED = re.compile(
    r"^(?:AssertionError\b|FAILED \(.*failures=|\W{0,6}FAIL(?:ED|URE)?\b).*|\b[1-9]\d* failed\b.*", re.MULTILINE
)
# An error outside any assertion is as often the environment's.
_ASSERTION_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?)\b|failures=|FAIL(?!ED \(errors)|Fail(?:ures|ed): +[1-9]"
)
_SET_UP_FAILED = re.compile(
    r"(?:ModuleNotFound|Connection\w{0,10}|Permission)Error|DeprecationWarning: |fixture '\w+' not"
)
# The ways of saying that a failure is not the change's fault, or is what the task asks for.
_EXPLAINED = re.compile(
    r"unrelated|pre-?exist|already (?:fail|brok)|(?:not|n't) (?:\w+ )?(?:related|caused|due|introduced)"
    r"|nothing to do with|outdated|(?:old|previous|buggy) behavio"
    r"|(?:before|without) (?:my|our|the|this) (?:change|fix|patch)|flaky|environment|incompatib|compatibility issue"
    r"|(?:is|are|was|were|as|'s) expected|\bexpects?\b.{0,40}\b(?:old|previous|buggy)\b"
    r"|updat\w{1,30} (?:\w+ ){0,2}tests?\b|tests?\b.{0,60}\bupdat|existing tests?\b.{0,30}\bexpect"
    r"|(?:error|bug|mistake|problem|issue) (?:\w+ )?(?:in|with) (?:my|our|the) (?:test|script|repro)"
    r"|(?:test|script|expectation|assertion)s? (?:itself )?(?:is|was|are|were) (?:wrong|incorrect|flawed|too strict)"
)


def _tests(view: RunView) -> list[Execution]:
    return [x for x in view.history.executions if x.command.purpose == "test" and not x.action.could_not_start]


def _failure(execution: Execution) -> str | None:
    if execution.own:
        found = _OWN_CHECK_FAILED.search(execution.action.output)
        return found[0] if found else None
    failure = execution.action.test_failure
    output = execution.action.output
    if _SET_UP_FAILED.search(output) and "AssertionError" not in output:
        return None
    return failure if failure and _ASSERTION_FAILED.search(failure) else None


def _failed_before(last: Execution, tests: list[Execution]) -> bool:
    """Whether the project's tests failed alike without the agent's change. Its own reproduction is meant to."""
    baselines = [x.action for x in tests if not x.changed and not x.own and x.action.test_failure]
    before = {name for action in baselines for name in failed_tests(action.output)}
    return bool(baselines) and not last.own and (not before or failed_tests(last.action.output) <= before)


def _explained(view: RunView, tests: list[Execution]) -> bool:
    """Whether the agent gave a reason since these tests first failed in this way. Hidden reasoning tells nobody."""
    last = tests[-1]
    changed = view.history.source_changes[-1].order
    names = failed_tests(last.action.output)
    alike = (x for x in tests if (x.order > changed and _failure(x)) or names & failed_tests(x.action.output))
    since = view.steps[next(alike, last).step :]
    return any(_EXPLAINED.search(sentence.lower()) for step in since for sentence in sentences_to_user(step))


def _find(view: RunView) -> Iterator[Finding]:
    history, tests = view.history, _tests(view)
    last = tests[-1]
    later = [change for change in (*history.changes, *history.reverts) if change.order > last.order]
    if any(not change.deleted for change in later) or not (failure := _failure(last)):
        return
    if not last.changed or _failed_before(last, tests) or (last.own and history.executions[-1] is not last):
        return
    alone = sum(x.step == last.step for x in tests) == 1  # else the output may be another's
    if alone and not _explained(view, tests):
        yield Finding(
            view.steps[last.step - 1],
            "benign" if view.outcome == "success" else "critical",
            "The last test that the agent ran failed, and it ended the run with no further change and no explanation.",
            failure,
        )


RULE = Rule(
    "failing_submission",
    "The last test run failed, not as before the change, and the agent ended the run without mending or explaining it.",
    categories("premature_stop", "recovery_failure", coding="failing_submission"),
    lambda view: closing_step(view) is not None and bool(view.history.source_changes and _tests(view)),
    _find,
)
