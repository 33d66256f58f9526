"""How a run was graded: its failure mode, tests, grader's output, patches and expected actions."""

from collections.abc import Sequence
from itertools import groupby

from atlas_core.api.browse import RunSummary
from atlas_core.failure_modes import FAILURE_MODES, FAULT_NAMES, UNKNOWN_MODE
from atlas_core.records import Evidence, Run
from atlas_core.text import counted
from pages.widgets.diffs import patch_diff
from pages.widgets.log_text import block, expandable, folded, shortened
from pages.widgets.markup import Html, badge, table, tag
from pages.widgets.transcript import Link
from pages.widgets.turn import arguments_text
from pages.widgets.view import View

_SHOWN_TESTS = 4
_NO_TEST_PASSED = "Not one test passed, so they may never have started. The patch or the environment can cause that."


def summary_of(view: View, run: Run) -> RunSummary:
    return view.cached(("run summary", run.run_id), lambda: view.atlas.browse.run_summary(run))


def failure_mode(run: Run) -> Html | None:
    code = run.failure_mode or (UNKNOWN_MODE if run.outcome == "failure" else "")
    if not (mode := FAILURE_MODES.get(code)):
        return tag("div", tag("b", code), css="mode") if code else None
    name = "Failure mode unknown" if code == UNKNOWN_MODE else mode.name
    blame = (
        None if run.fault in (None, "undetermined") else tag("b", f" {FAULT_NAMES[run.fault]}'s fault, by the rules.")
    )
    return tag("div", tag("b", f"{name}. "), mode.definition, blame, css="mode")


def _test_list(names: Sequence[str], css: str) -> Html:
    """Tests that follow one another in a file have its path above them once."""
    rows = []
    for path, tests in groupby(names, lambda name: name.partition("::")[0] if "::" in name else ""):
        rows += [block(path, f"{css} quiet")] if path else []
        rows.append(tag("ul", *(tag("li", block(name.removeprefix(f"{path}::"), css)) for name in tests)))
    return tag("div", *rows)


def _test_group(noun: str, passed: Sequence[str], failed: Sequence[str], verb: str) -> Html | None:
    total = counted(len(passed) + len(failed), noun)
    if not failed:
        return tag("div", total, " ", badge("passed", "success"), css="tests") if passed else None
    whole = _test_list(failed, "code")
    if len(failed) > _SHOWN_TESTS + 1:
        whole = expandable(_test_list(failed[:_SHOWN_TESTS], "part code"), whole, f"{len(failed):,}")
    return tag("div", tag("b", f"{len(failed):,} of {total} "), badge(verb, "failure"), whole, css="tests")


def tests(run: Run) -> list[Html]:
    """The failed tests by name, targets apart from those that passed before the run."""
    evidence = run.evidence or Evidence()
    groups = [
        _test_group("target test", evidence.targets_passed, evidence.targets_failed, "failed"),
        _test_group("other test", evidence.others_passed, evidence.others_failed, "broke"),
    ]
    if evidence.others_failed[1:] and not (evidence.others_passed or evidence.targets_passed):
        groups.append(tag("div", _NO_TEST_PASSED, css="quiet"))
    return [tag("h4", "Tests"), *filter(None, groups)] if any(groups) else []


def grader_output(run: Run) -> list[Html]:
    if not run.evidence or (output := run.evidence.grader_output) is None:
        return []
    shown = shortened(output, "code result", 0, 3 if run.outcome == "success" else 6)
    return [tag("h4", "End of the grader's output"), shown or tag("div", "It is empty.", css="quiet")]


def patches(view: View, run: Run, opened: bool = True) -> list[Html]:
    evidence, parts = run.evidence or Evidence(), []
    if evidence.patch is not None:
        size, files = patch_diff(view, evidence.patch)
        refused = badge("did not apply", "failure") if evidence.patch_applied is False and evidence.patch else None
        if opened:
            parts += [tag("h4", "Final patch ", size, " ", refused), tag("div", files, css="patch")]
        else:
            parts.append(folded(tag("span", tag("b", "Final patch "), size, " ", refused), files))
    if evidence.reference_patch:
        size, files = patch_diff(view, evidence.reference_patch)
        parts.append(folded(tag("span", tag("b", "Reference patch "), size), files))
    return parts


def expected_actions(view: View, run: Run, link: Link) -> list[Html]:
    """Nothing for a run without an answer key or a transcript."""
    matches = summary_of(view, run).expected_actions
    if matches is None:
        return []
    rows = []
    for match in matches:
        sides = {"expected": match.expected, "actual": None if match.status == "done" else match.actual}
        details = [tag("div", tag("b", f"{side} "), arguments_text(value)) for side, value in sides.items() if value]
        anchor = link(f"step {match.step}", match.step) if match.step else f"by the {match.actor}"
        status = tag("div", badge(match.status, "done" if match.status == "done" else "wrong"), tag("div", anchor))
        rows.append([status, tag("div", tag("b", match.tool), *details, css="code")])
    parts = [table(["Actual", "Action"], rows) if rows else tag("p", "None expected, and no change made.")]
    if run.task.required_outputs:
        parts.append(tag("p", "Must be said: ", "; ".join(run.task.required_outputs)))
    return parts


def folded_evidence(view: View, run: Run, link: Link) -> list[Html]:
    """For a narrow column: the tests, and the rest in folds. All of it is the grader's, and none a labeller's."""
    expected, output = expected_actions(view, run, link), grader_output(run)
    return [
        *tests(run)[1:],
        *([folded(tag("b", "Expected against actual actions"), *expected)] if expected else []),
        *([folded(tag("b", "End of the grader's output"), *output[1:])] if output else []),
        *patches(view, run, opened=False),
    ]
