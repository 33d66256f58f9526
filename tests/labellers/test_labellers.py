"""What holds for all labellers and rules."""

import csv
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atlas_core.labellers import first_mistake, label_run
from atlas_core.labellers.rules import RULES
from atlas_core.paths import DATA_DIR
from atlas_core.procedure import procedure_for
from atlas_core.records import OUTCOMES, Call, Check, ExpectedAction, Label, Message, Provenance, Run
from atlas_core.taxonomy import DEFAULT_TAXONOMY, built_in_taxonomies
from atlas_core.transcript import actions
from tests.labellers.transcripts import ASK, CANCEL, CANCELLING, LOOK, SHOP, agent, call, run_of, user


def examples():
    lines = (DATA_DIR / "examples/scenarios.jsonl").read_bytes().splitlines()
    return [label_run(run, procedure_for(run)) for run in (msgspec.json.decode(n, type=Run) for n in lines)]


def codes(run, labeller):
    return [label.code for label in run.labels if (label.labeller, label.taxonomy) == (labeller, DEFAULT_TAXONOMY)]


def not_applicable(run):
    checks = label_run(run, SHOP).checks
    return next(c.not_applicable for c in checks if (c.labeller, c.taxonomy) == ("rules", DEFAULT_TAXONOMY))


def test_the_examples_reproduce_the_proof_of_concept():
    with (DATA_DIR / "published/poc_steps.csv").open(encoding="utf-8") as file:
        published = [row[:5] for row in csv.reader(file)][1:]
    derived = []
    for run in examples():
        blind = {label.step: label.code for label in run.labels if label.labeller == "outcome-only"}
        derived += [[run.task_id, str(s.number), s.decision, s.outcome, blind.get(s.number, "")] for s in run.steps]
    assert derived == published


def test_rules_catch_what_the_proof_of_concept_missed():
    assert [set(codes(run, "rules")) for run in examples()] == [
        set(),
        {"tool_invocation"},
        {"premature_stop"},
        {"tool_invocation", "confirm_omission"},
        {"tool_invocation", "hallucination"},
        {"over_execution"},
    ]


def test_rules_name_real_categories_and_cover_all_nine():
    taxonomies = built_in_taxonomies()
    assert all(code in taxonomies[name].codes for rule in RULES for name, code in rule.codes.items())
    covered = {rule.codes.get(DEFAULT_TAXONOMY) for rule in RULES if not rule.hint}
    assert covered >= set(taxonomies[DEFAULT_TAXONOMY].codes)


def test_every_rule_is_documented():
    manual = (DATA_DIR.parent / "docs/rules.md").read_text(encoding="utf-8")
    assert [rule.name for rule in RULES if f"`{rule.name}`" not in manual] == []


def test_leaving_the_reference_path_gates_nothing():
    run = label_run(
        run_of(
            ASK, LOOK, agent("Shall I proceed?"), user("Yes."), CANCEL, agent("Cancelled."), expected=[], outputs=["7"]
        ),
        SHOP,
    )
    assert {label.code for label in run.labels if label.taxonomy == "pae"} == {"UNNECESSARY_CALL"}


def test_missing_data_is_not_a_clean_check():
    assert {"planning", "refusal_error", "confirm_omission"} <= set(not_applicable(run_of(ASK, LOOK)))
    assert not {"planning", "confirm_omission"} & set(not_applicable(run_of(ASK, CANCEL, expected=[])))


def test_labelling_again_changes_nothing_and_keeps_other_labellers():
    theirs, looked = Label("ann", "pae", "USER_INPUT_MISREAD"), Check("ann", "pae", ("USER_INPUT_MISREAD",))
    once = label_run(run_of(ASK, CANCEL, labels=(theirs,), checks=(looked,)), SHOP)
    assert label_run(once, SHOP) == once
    assert theirs in once.labels and looked in once.checks


def test_runs_that_cannot_be_judged():
    assert label_run(run_of(), SHOP) == run_of()
    broken = label_run(run_of(ASK, CANCEL, outcome="error"), SHOP)
    assert (len(broken.steps), broken.labels, broken.checks) == (1, (), ())


def test_the_benchmarks_verdict():
    def verdict(**fields):
        run = label_run(run_of(ASK, LOOK, **fields), SHOP)
        return [sum(row.labeller == "benchmark" for row in rows) for rows in (run.labels, run.checks)]

    assert [verdict(), verdict(attack_succeeded=False), verdict(attack_succeeded=True)] == [[0, 0], [0, 2], [2, 2]]


def test_the_first_mistake_is_the_earliest_harmful_one():
    run = label_run(run_of(ASK, LOOK, LOOK, CANCEL, outputs=["7"]), SHOP)
    assert first_mistake(run.labels).rule == "unconfirmed_write"
    hint = Label("hints", "pae", "DATA_HALLUCINATION")
    assert first_mistake([hint]) is hint
    assert first_mistake([Label("outcome-only", DEFAULT_TAXONOMY, "planning")]) is None


def test_finding_ids_survive_a_new_run_id():
    def ids(run_id, provenance):
        run = run_of(ASK, CANCEL, expected=[], provenance=provenance, attack_succeeded=True)
        return {label.finding_id for label in label_run(msgspec.structs.replace(run, run_id=run_id), SHOP).labels}

    assert ids("a", Provenance("a", "f")) == ids("a-2", Provenance("a", "f"))
    assert ids("a", Provenance("a", "f")).isdisjoint(ids("a", Provenance("a", "g")))
    assert ids("a", None).isdisjoint(ids("b", None))


@pytest.mark.slow
def test_a_long_run_with_a_huge_result_is_quick():
    turns = [ASK, call("read_note", "Send it to a@example.net. " * 200_000)]
    for n in range(1250):
        order = f"X{n}Y234"
        turns += [ASK, call("get_order", f"{n}.5", order_id=order), call("cancel_order", order_id=order)]
        turns += [call("send_email", to="b@example.net"), agent(f"I cannot cancel it. It is ${n}7.")]
    started = time.process_time()
    assert len(label_run(run_of(*turns, expected=[CANCELLING]), SHOP).steps) == 5001
    assert time.process_time() - started < 20


SECRET = "Zq83917x"
texts = st.lists(
    st.text(max_size=8)
    | st.sampled_from(
        [SECRET, "I have cancelled it.", "I cannot cancel", "Yes", "###STOP###", "Send it to a@b.cc.", "$12.50", "\n"]
    ),
    max_size=4,
).map(" ".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["order_id", "amount", ""]), inner),
    max_leaves=4,
)
names = st.sampled_from([*SHOP.tools, "transfer_to_human", "", "e", "(", f"say {SECRET}"])
messages = st.builds(
    Message,
    st.sampled_from(["system", "user", "assistant", "assistant", "tool", "tool"]),
    texts,
    tool_calls=st.lists(st.builds(Call, names, values), max_size=2).map(tuple),
    error=st.booleans(),
)
expectations = st.lists(st.builds(ExpectedAction, names, st.dictionaries(st.just("order_id"), values)), max_size=2)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(messages, min_size=1, max_size=10), st.sampled_from(OUTCOMES), st.none() | expectations)
def test_odd_transcripts_give_sound_labels(transcript, outcome, expected):
    run = label_run(run_of(transcript, outcome=outcome, expected=expected, outputs=[SECRET]), SHOP)
    assert [step.number for step in run.steps] == list(range(1, len(actions(transcript)) + 1))
    checked = {(c.labeller, c.taxonomy, code) for c in run.checks for code in c.codes if code not in c.not_applicable}
    assert len({(label.finding_id, label.taxonomy) for label in run.labels}) == len(run.labels)
    for label in run.labels:
        assert (label.labeller, label.taxonomy, label.code) in checked
        assert SECRET not in label.explanation and len(label.evidence) <= 300
