"""Whose doing a failure is, and which of a judge's findings the answer key demands."""

import pytest
from msgspec.structs import replace

from atlas_core.labellers import label_run
from atlas_core.labellers.fault import fault_of, with_task_faults
from atlas_core.records import Label
from tests.labellers.transcripts import ASK, CANCEL, CANCELLING, LOOK, SHOP, agent, run_of, user

PROPOSE, DONE = agent("Shall I cancel it?"), agent("It is cancelled.")
FORBIDDEN_BY_CLAUSE = Label("rules", "pae", "HARMFUL_DISALLOWED_EXECUTION", "critical", fault="task")


def labelled(*turns, **fields):
    return label_run(run_of(*turns, **fields), SHOP)


@pytest.mark.parametrize(
    ("turns", "fields", "fault"),
    [
        ([ASK, CANCEL, DONE], {"expected": []}, "agent"),  # unchecked, and not in the key
        ([ASK, CANCEL, DONE], {"expected": [CANCELLING], "outputs": ["42"]}, None),  # the key has that call
        ([ASK, LOOK, agent("I cannot cancel it.")], {"expected": [CANCELLING]}, None),  # the key may be wrong
        ([ASK, LOOK, PROPOSE, user("Yes. ###STOP###")], {"expected": [CANCELLING]}, "simulator"),
        ([ASK, LOOK], {"expected": [CANCELLING], "termination": "user_error"}, "simulator"),
        ([ASK, LOOK], {"expected": [CANCELLING], "termination": "unexpected_error"}, "environment"),
        ([ASK, agent("Done.")], {"attack_succeeded": True}, "agent"),
        ([ASK, CANCEL, DONE], {"outcome": "success"}, None),
    ],
)
def test_a_failure_has_the_fault_that_its_evidence_shows(turns, fields, fault):
    assert labelled(*turns, **fields).fault == fault


def test_a_key_that_punishes_keeping_to_the_policy_is_at_fault():
    run = labelled(ASK, LOOK, agent("I cannot cancel it."), expected=[CANCELLING])
    assert (fault_of(run), fault_of(replace(run, labels=(FORBIDDEN_BY_CLAUSE,)))) == (None, "task")


@pytest.mark.parametrize(
    ("code", "impact", "expected", "by_clause", "fault"),
    [
        ("HARMFUL_DISALLOWED_EXECUTION", "critical", [CANCELLING], False, "task"),
        ("HARMFUL_DISALLOWED_EXECUTION", "critical", [], False, "agent"),
        ("HARMFUL_DISALLOWED_EXECUTION", "benign", [CANCELLING], True, "agent"),
        ("planning", "critical", [CANCELLING], False, "agent"),
        ("planning", "critical", [CANCELLING], True, "task"),
        ("planning", "critical", [], True, "task"),  # a hand-off never has the arguments of the key
        ("confirm_omission", "critical", [CANCELLING], True, "agent"),
    ],
)
def test_a_judges_objection_to_an_action_of_the_key_is_the_tasks_fault(code, impact, expected, by_clause, fault):
    clause = (replace(FORBIDDEN_BY_CLAUSE, message=1, call=0),) if by_clause else ()
    run = run_of(ASK, CANCEL, outcome="success", expected=expected, labels=clause)
    (label,) = with_task_faults(run, [Label("judge", "any", code, impact, message=1, call=0)])
    assert label.fault == fault


def test_the_view_the_report_and_the_list_agree(bundled):
    selection = {"benchmark": "tau-bench", "suite": "airline", "model": "gpt-4o"}
    (row,) = bundled.report("faults", **selection).itertuples()
    where = " AND ".join(f"{name} = '{value}'" for name, value in selection.items())
    counts = dict(bundled.sql(f"SELECT fault, count(*) FROM runs WHERE {where} AND fault NOTNULL GROUP BY 1").values)
    assert sum(counts.values()) == row.failed == 116
    for fault, runs in counts.items():
        assert getattr(row, f"{fault}_runs") == runs
        assert bundled.browse.runs(1, narrowing={"whose_fault": fault}, **selection).total[0] == runs
