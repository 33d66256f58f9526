import json
import tomllib

import pandas as pd
import pytest

from atlas_core import Atlas
from atlas_core.annotation.discovery import grouping
from atlas_core.annotation.discovery.groups import Groups
from atlas_core.annotation.discovery.induction import UNGROUPED, Induced, induce
from atlas_core.annotation.judges.chat import Reply
from atlas_core.annotation.judges.redaction import WITHHELD
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import ConfirmationNeeded, InputError, UsageError
from atlas_core.taxonomy import Category
from tests.annotation.discovery.conftest import blind, grouper
from tests.annotation.judges.conftest import AWARE, FAULT
from tests.annotation.judges.test_batch import reply, requests_in
from tests.logs import write_lines

PERK, RUDE = "invented_perk", "rude_b_5_b_reply"
SIZES = {PERK: 3, RUDE: 2, UNGROUPED: 1}


def sizes(groups):
    return dict(groups.table()[["code", "descriptions"]].values)


def induced(texts, **settings):
    """The result, and each round's prompts."""
    rounds, settings = [], Settings("j", **settings)

    def ask_all(askings):
        rounds.append([prompt for prompt, _ in askings])
        return [read(Reply(json.dumps(grouper(settings.body(prompt))))) for prompt, read in askings]

    return induce(settings, texts, ask_all), rounds


def test_hundreds_take_two_rounds_whatever_their_order():
    texts = [f"{word} {n}" for n in range(150) for word in ("perk", "rude", "odd")]
    found, rounds = induced(texts)
    assert [len(each) for each in rounds] == [1, 5]
    assert induced(texts[::-1] * 2)[1][0] == rounds[0]
    assert found.codes == {text: {"p": PERK, "r": RUDE, "o": UNGROUPED}[text[0]] for text in texts}


def test_among_thousands_a_kind_that_the_sample_missed_is_found():
    common, small = [f"perk {n}" for n in range(2000)], {"context": 1500, "reply_tokens": 800}
    rare = [f"a rare slip {n}" for n in range(12)]
    found, rounds = induced(common + rare, **small)
    assert "rare" not in rounds[0][0].messages[1]["content"] and len(rounds) == 4
    assert found.codes == dict.fromkeys(common, PERK) | dict.fromkeys(rare, "rare_slip")
    assert max(prompt.tokens for each in rounds for prompt in each) <= 700


@pytest.fixture
def groups():
    codes = {"one": "a", "two": "a", "three": "b", "four": "c", "five": UNGROUPED}
    categories = [Category(code, code.upper(), f'Is "{code}" \\ é.') for code in "cbad"]
    rows = {"description": [*codes, "new"], "system": list("xyxxxw"), "run_id": list("123345")}
    kept = grouping.Grouping.of(Induced(categories, codes), "j", ["blind"])
    return Groups.of(kept, pd.DataFrame(rows), {"w": 1, "x": 4, "y": 1, "z": 2}, False)


def test_groups_are_counted_and_edited(groups):
    assert sizes(groups) == {"a": 2, "c": 1, "b": 1, UNGROUPED: 1} and "1 description" in groups.notes[0]
    assert groups.by_system().loc["a"].to_dict() == {"x": 1, "y": 1, "z": 0}
    edited = groups.merge(["b", "c"], "None").rename("a", " Big\none ").drop()
    assert edited.table().values.tolist()[:2] == [
        ["none_2", "None", 'Is "b" \\ é. Or: Is "c" \\ é.', 2, 1],
        ["a", "Big one", 'Is "a" \\ é.', 2, 2],
    ]
    assert sizes(edited.drop("a")) == {"none_2": 2, UNGROUPED: 3} and edited.source.endswith("labelled, then edited")
    written = tomllib.loads(groups.toml("mine"))
    assert written["categories"][0] == {"code": "a", "name": "A", "definition": 'Is "a" \\ é.'}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda groups: groups.drop(UNGROUPED), "no group"),
        (lambda groups: groups.merge(["a", "a"]), "two or more"),
        (lambda groups: groups.rename("a", "b"), "Merge the two"),
        (lambda groups: groups.drop("a", "b", "c").toml(), "No group is left"),
        (lambda groups: groups.taxonomy("question:x"), "cannot be named"),
    ],
)
def test_a_wrong_edit_is_refused(groups, edit, cause):
    with pytest.raises(UsageError, match=cause):
        edit(groups)


def test_from_descriptions_to_rates(described, server, cli, tmp_path):
    db, file = ("--db", described.path), tmp_path / "mine.toml"
    flags = ("discover", "--judge-model", "g", "--judge-url", server.url, *db)
    assert "2 requests to send" in cli(*flags, "--dry-run").stdout and described.discovery.groups() is None
    done = cli(*flags, "--name", "mine", "-o", file)
    assert "Invented perk (invented_perk): 3 descriptions in 3 runs" in done.stdout and "not rates" in done.stderr
    assert sizes(described.judges.discover("g", server.url).groups) == SIZES and len(server.requests) == 2
    assert "Is trip" not in json.dumps(server.requests)
    assert sizes(described.discovery.groups(among="failed")) == {RUDE: 1, PERK: 0, UNGROUPED: 1}
    assert described.discovery.groups(model="nobody").by_system().size == 0
    file.write_text(file.read_text().replace("Invented perk", "Perk"))
    assert cli("discover", "--name", "mine", "-o", file, *db).exit_code == 1 and '"Perk"' in file.read_text()
    assert cli("taxonomy", file, *db).exit_code == 0
    server.script = lambda body: AWARE | {"findings": [FAULT | {"code": PERK}]}
    assert described.judges.run("aware", "j", server.url, taxonomy="mine", sample=1).judged == 1


@pytest.mark.slow
def test_two_batch_rounds_and_a_repair(described, cli, tmp_path):
    asked, replies = tmp_path / "asked.jsonl", tmp_path / "replies.jsonl"

    def round_of(script):
        described.discovery.export_batch("g", asked, among="successful")
        write_lines(replies, [reply(line["custom_id"], script(line["body"])) for line in requests_in(asked)])
        return cli("discover", "--import-batch", replies, "--format", "csv", "--db", described.path).stdout

    assert "1 request left" in round_of(grouper)
    assert "1 request left" in round_of(lambda body: {"items": grouper(body)["items"][1:]})
    assert [line.split(",")[-3:] for line in round_of(grouper).splitlines()][1:] == [[n] * 3 for n in "310"]
    with pytest.raises(InputError, match="atlas discover --import-batch"):
        described.judges.import_batch(replies)


@pytest.mark.slow
def test_a_failed_request_loses_no_description_and_a_budget_stops_it(described, server):
    assert "budget" in described.judges.discover("g", server.url, budget=100).stopped and not server.requests
    server.script = lambda body: "Hm."
    assert described.judges.discover("g", server.url).groups is None
    server.script = lambda body: "Hm." if "1. " in body["messages"][1]["content"] else grouper(body)
    failed = described.judges.discover("g", server.url)
    assert (failed.failed, sizes(failed.groups)) == (1, {UNGROUPED: 6}) and "request failed" in failed.groups.notes[0]
    server.script = grouper
    again = described.judges.discover("g", server.url)
    assert (again.requests, sizes(again.groups), again.groups.notes) == (1, SIZES, ())


@pytest.mark.slow
def test_saving_and_the_example(described, server, tmp_path, monkeypatch):
    groups = described.judges.discover("g", server.url).groups
    assert described.discovery.save(groups, "mine").codes == (PERK, RUDE)
    with pytest.raises(ConfirmationNeeded):
        described.discovery.save(groups.rename(PERK, "Perk"), "mine")
    with pytest.raises(InputError, match="another name"):
        described.discovery.save(groups.drop(PERK), "mine", yes=True)
    monkeypatch.setattr(grouping, "EXAMPLE", tmp_path / "example.json")
    with described.database.write() as connection:
        grouping.write_example(connection, grouping.EXAMPLE)
        connection.execute("DELETE FROM latest_grouping")
        connection.execute("UPDATE judge_unmapped SET description = ? WHERE description = 'So rude.'", [WITHHELD])
    example = Atlas(described.path, read_only=True).discovery.groups()
    assert (example.is_example, sizes(example)) == (True, SIZES | {RUDE: 1}) and "withheld" in example.notes[0]
    assert described.discovery.groups(model="nobody") is None
    assert "hummed" not in grouping.EXAMPLE.read_text()


def test_it_says_what_to_do_without_descriptions(runs):
    with pytest.raises(UsageError, match="atlas judge blind"):
        runs.discovery.dry_run("g")


def test_the_bundled_descriptions_give_way_to_ones_own(described, server, tmp_path, monkeypatch):
    described.judges.discover("g", server.url)
    monkeypatch.setattr(grouping, "EXAMPLE", tmp_path / "example.json")
    with described.database.read() as connection:
        grouping.write_example(connection, grouping.EXAMPLE)
    assert described.discovery.count() == 6
    server.script = blind
    described.judges.run("blind", "mine", server.url, sample=2)
    assert described.discovery.count() == 2
    assert described.discovery.count(labeller=["blind judge v1 (j)", "blind judge v1 (mine)"]) == 8
