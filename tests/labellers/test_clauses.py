"""The mechanism of clauses, in a made-up shop. The example is the manual's."""

import json
import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from atlas_core.cli.importing import procedure as procedure_command
from atlas_core.errors import InputError, UsageError
from atlas_core.ingest.procedure_checks import checked_procedure
from atlas_core.labellers import label_run
from atlas_core.labellers.clauses.spelling import Spelling
from atlas_core.labellers.steps import derive_steps
from atlas_core.labellers.view import RunView
from atlas_core.paths import DATA_DIR
from atlas_core.records import Evidence, ExpectedAction, ToolSchema
from tests.labellers.transcripts import agent, call, run_of, user

MANUAL = (DATA_DIR.parent / "docs/procedures.md").read_text(encoding="utf-8")
FILE = "\n".join(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL))
ASK = user("Please refund my order.")
REFUND = call("refund_order", order_id="A1B2C3", amount=5, fee=0)
REFUNDING = ExpectedAction("refund_order", {"order_id": "A1B2C3", "amount": 5})


def order(days, member=False, order_id="A1B2C3"):
    fields = {"order_id": order_id, "age_in_days": days, "member": member, "refundable": 9}
    return call("get_order", json.dumps(fields), order_id=order_id)


@pytest.fixture
def file(tmp_path):
    def write(old="", new=""):
        assert old in FILE
        (tmp_path / "shop.toml").write_text(FILE.replace(old, new) if old else FILE + new, encoding="utf-8")
        return tmp_path / "shop.toml"

    return write


def found(path, *turns, **fields):
    labels = label_run(run_of(*turns, **fields), checked_procedure(path)).labels
    return [(x.step, x.fault) for x in labels if x.rule == "late_refund" and x.taxonomy == "pae"]


def test_a_breach_shows_the_clause_and_its_facts(file):
    run = label_run(run_of(ASK, order(45), REFUND), checked_procedure(file()))
    labels = [label for label in run.labels if label.rule == "late_refund"]
    assert [x.code for x in labels] == ["over_execution", "constraint_violation", "HARMFUL_DISALLOWED_EXECUTION"]
    assert (labels[0].labeller, labels[0].step, labels[0].impact) == ("rules", 2, "critical")
    assert labels[0].explanation.startswith("An order may be refunded for 30 days")
    assert labels[0].evidence == "order.age_in_days: 45; days_to_return: 30; order.member: false"
    assert f"`{labels[0].evidence}`" in MANUAL


@pytest.mark.parametrize(
    "read",
    [
        "orders[args.order_id].age_in_days",
        "orders[args['order_id']]['age_in_days']",
        "earlier.get_order[0].result.age_in_days",
        "last(earlier.get_order).result.age_in_days",
    ],
)
def test_a_breach_shows_a_value_that_the_clause_looks_up_itself(file, read):
    run = label_run(run_of(ASK, order(45), REFUND), checked_procedure(file("order.age_in_days <=", f"{read} <=")))
    assert next(x.evidence for x in run.labels if x.rule == "late_refund").startswith(f"{read}: 45; ")


@pytest.mark.parametrize(
    ("turns", "steps"),
    [
        ((order(30), REFUND), []),
        ((order(45, member=True), REFUND), []),
        ((order(45), user("It came BROKEN."), REFUND), []),
        ((order(45), REFUND, user("It came broken.")), [2]),
        ((order(10), order(45), order(10, order_id="Z9"), REFUND), [4]),
        ((REFUND, order(45)), []),
        ((order(45), call("refund_order", "Error", error=True, order_id="A1B2C3")), []),
    ],
)
def test_a_call_is_judged_on_the_latest_facts_before_it(file, turns, steps):
    assert [step for step, _ in found(file(), ASK, *turns)] == steps


def test_a_missing_fact_is_no_pass(file):
    procedure = checked_procedure(file(new='categories = ["POLICY_HALLUCINATION"]'))

    def applies(*turns):
        checks = label_run(run_of(ASK, *turns), procedure).checks
        check = next(c for c in checks if (c.labeller, c.taxonomy) == ("rules", "pae"))
        return "POLICY_HALLUCINATION" not in check.not_applicable

    assert (applies(REFUND), applies(order(3), REFUND), applies(user("It is broken."), REFUND)) == (False, True, True)


def test_a_clause_applies_only_where_the_policy_has_it(file):
    path = file(new='in_policy = ["Thirty days"]')
    assert found(path, ASK, order(45), REFUND, policy="Refund within **thirty** days.") == [(2, "agent")]
    assert found(path, ASK, order(45), REFUND, policy="Refund at any time.") == []


def test_the_key_is_blamed_for_what_it_demands(file):
    path, other = file(), ExpectedAction("refund_order", {"order_id": "Z9Y8X7"})
    assert found(path, ASK, order(45), REFUND, expected=[REFUNDING], outcome="success") == [(2, "task")]
    assert found(path, ASK, order(45), REFUND, expected=[other]) == [(2, "agent")]
    assert found(path, ASK, order(45), expected=[REFUNDING]) == [(None, "task")]
    assert found(path, ASK, order(45), expected=[REFUNDING], outcome="success") == []
    assert found(path, ASK, order(20), expected=[REFUNDING]) == []
    assert found(path, ASK, expected=[REFUNDING]) == []
    assert found(file(new='fault = "agent"'), ASK, order(45), REFUND, expected=[REFUNDING]) == [(2, "agent")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<= days_to_return", "<= days_to_retrn", "clause late_refund: `days_to_retrn`.*mean `days_to_return`"),
        ("<= days_to_return", "<= <=", "clause late_refund: it is not valid CEL at line 1"),
        (".matches(", ".matchs(", "no function `matchs`"),
        ("damaged|", "damaged(|", "is no regular expression"),
        ("order.member ?", "size(earlier.get_ordr) > 0 ?", "fact days_to_return: `get_ordr` is not under"),
        ("orders[args.order_id]", "orders[days_to_return]", "in a circle"),
        ('tools = ["refund_order"]', 'tools = ["refund_ordr"]', "clause late_refund names refund_ordr"),
        ("wording =", 'categories = ["planing"]\nwording =', "mean `planning`"),
        ("|| user_said", "or user_said", r"write && for and, \|\| for or"),
        ("order.age_in_days <=", "amount <=", "argument is `args.amount`"),
        ("order.member ?", "order.member == True ?", "Write `true`"),
        ("clauses.late_refund", "clauses.false_claim", "a built-in rule has that name"),
    ],
)
def test_mistakes_that_need_no_run(file, old, new, message):
    with pytest.raises(InputError, match=rf"shop\.toml.*{message}"):
        checked_procedure(file(old, new))


@pytest.fixture
def log(tmp_path):
    def messages(*turns):
        return [
            {"role": m.role, "content": m.content}
            | (
                {"tool_calls": [{"name": c.name, "arguments": c.arguments} for c in m.tool_calls]}
                if m.tool_calls
                else {}
            )
            for turn in (ASK, call("find_customer"), call("list_orders", "[]"), *turns)
            for m in turn
        ]

    runs = [messages(order(45), REFUND), messages(order(5), REFUND), messages(REFUND)]
    names = {"benchmark": "my-benchmark", "suite": "shop", "model": "m", "outcome": "success"}
    lines = [json.dumps({**names, "task_id": str(n), "messages": each}) for n, each in enumerate(runs)]
    (tmp_path / "runs.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "runs.jsonl"


def test_trying_a_file_keeps_nothing(atlas, log, file):
    atlas.import_runs(log, workers=1)
    trial = atlas.try_procedure(file())
    why = "order: no 'A1B2C3' was shown"
    assert trial.clauses.to_numpy().tolist() == [["late_refund", 3, 3, 2, 1, 1, why]]
    assert trial.hits.query("clause == 'late_refund'")[["task_id", "step"]].to_numpy().tolist() == [["0", 4]]
    assert (trial.unconfirmed, atlas.library.procedures()) == ([], [])
    output = CliRunner().invoke(procedure_command, [str(file()), "--db", str(atlas.database.path)]).output
    assert re.search(r"task 0 \(success, run \w+\), step 4: order.age_in_days: 45", output)
    assert why in output
    with pytest.raises(UsageError, match="fits no selected run"):
        atlas.try_procedure(file("my-benchmark/shop", "other"))


def test_a_trial_doubts_a_clause_that_no_call_keeps(atlas, log, file):
    atlas.import_runs(log, workers=1)
    trial = atlas.try_procedure(file(new='[clauses.inverted]\nwording = "No shell."\nrequire = "tool == \'shell\'"'))
    assert [line.split()[0] for line in trial.doubts if "broken by every call" in line] == ["inverted"]


def test_a_field_one_object_deeper_is_pointed_to(file):
    procedure = checked_procedure(file())
    nested = call("get_order", json.dumps({"order_id": "A1B2C3", "member": False, "dates": {"age_in_days": 1}}))
    run, spelling = run_of(ASK, nested, REFUND), Spelling(procedure)
    spelling.add(RunView(run, procedure, derive_steps(run, procedure)))
    assert any("Did you mean `dates.age_in_days`?" in mistake for mistake in spelling.findings()[0])


def test_names_that_the_runs_contradict(atlas, log, file):
    atlas.import_runs(log, workers=1)
    for old, new, message in [
        ("order.age_in_days", "order.age", "late_refund reads the field `age` of objects that never have it"),
        ("order.age_in_days", "order.amount", "reads the field `amount`"),  # a real name, in the wrong place
        ("order.member ?", "order['membr'] ?", "through the fact days_to_return, reads the field `membr`.*`member`"),
        ("order.age_in_days <=", "earlier.get_order.all(c, c.result.ag > 0) || 1 <=", "field `ag`"),
        ("order.age_in_days <=", "true || order.age_in_dys <=", "mean `age_in_days`"),  # never evaluated
        ("args.order_id", "args.order", "the argument `order`.*mean `order_id`"),
        ('key = "order_id"', 'key = "id"', r"\[records.orders\] has the key `id`"),
        ("refund_order", "refund_ordr", "names the tool `refund_ordr`"),
        ("amount = ", "amout = ", "`at_most` of refund_order reads the argument `amout`"),
        ('"refundable"', '"limit"', "`at_most` of refund_order reads `limit`"),
        ("? 60 : 30", "? '60' : '30'", "late_refund is never decided"),
    ]:
        with pytest.raises(InputError, match=rf"(?s)shop\.toml.*{message}"):
            atlas.add_procedure(file(old, new))
    assert atlas.library.procedures() == []
    atlas.add_procedure(file("order.member ?", "has(order.gift) && order.gift ?"))
    assert atlas.sql("SELECT DISTINCT step FROM labels WHERE rule = 'late_refund'").step.tolist() == [4]


@pytest.mark.slow
def test_an_import_with_a_misspelt_file_stores_nothing(atlas, log, file):
    path = file("order.member", "order.membr")
    with pytest.raises(InputError, match="`membr`"):
        atlas.import_runs(log, procedure=path, workers=1)
    assert (list(atlas.runs(benchmark="my-benchmark")), atlas.library.procedures()) == ([], [])
    atlas.add_procedure(path)  # no run contradicts it yet
    assert any("`membr`" in line for line in atlas.import_runs(log, workers=1).lines)


def test_a_schema_shows_the_arguments_of_a_tool_that_nobody_called(file):
    def mistakes(*arguments):
        tools = (
            ToolSchema("refund_order", parameters={"properties": {key: {} for key in arguments}}),
            ToolSchema("get_order"),
        )
        run, procedure = run_of(ASK, evidence=Evidence(tools=tools)), checked_procedure(file())
        spelling = Spelling(procedure)
        spelling.add(RunView(run, procedure, derive_steps(run, procedure)))
        return [re.search("argument `(.*?)`", text)[1] for text in spelling.findings()[0]]

    assert mistakes("order_id", "amount", "fee") == []
    assert mistakes("order", "amount") == ["fee", "order_id"]


@pytest.mark.parametrize(
    ("rule", "ending"), [("early_handoff", call("transfer_to_human_agents")), ("stopped_short", agent("Goodbye."))]
)
def test_no_rule_blames_the_agent_for_leaving_out_a_forbidden_write(file, rule, ending):
    procedure = checked_procedure(file())
    procedure = replace(procedure, tools={name: replace(tool, after=()) for name, tool in procedure.tools.items()})
    runs = [label_run(run_of(ASK, order(days), ending, expected=[REFUNDING]), procedure) for days in (20, 45)]
    assert [any(label.rule == rule for label in run.labels) for run in runs] == [True, False]
