import json

import pytest

from atlas_core.annotation.judges.batch import read_output
from atlas_core.errors import InputError
from tests.annotation.judges.conftest import AWARE, FAULT, RUNS, task_of
from tests.annotation.judges.server import completion
from tests.logs import write_lines


def requests_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def reply(name, answer):
    return {"custom_id": name, "response": {"status_code": 200, "body": completion(answer)}, "error": None}


def test_the_blind_judge_takes_two_rounds(cli, runs, tmp_path):
    asked, db = tmp_path / "requests.jsonl", ("--db", runs.path)

    def round_of(script):
        assert cli("judge", "blind", "--judge-model", "j", "--export-batch", asked, *db).exit_code == 0
        replies = [reply(line["custom_id"], script(line["body"])) for line in reversed(requests_in(asked))]
        return cli("judge", "--import-batch", write_lines(tmp_path / "replies.jsonl", replies), *db).stdout

    faulty, clean = {"findings": [FAULT], "verdict": "faulty"}, {"findings": [], "verdict": "clean"}
    runs.judges.export_batch("blind", "j", asked)
    earliest = [task_of(line["body"]) for line in requests_in(asked)[:2]]
    first = round_of(lambda body: faulty if task_of(body) in earliest else clean)
    # The clean runs are done, but alone they would make every rate zero. The two faults read alike.
    assert "0 judged, 0 failed, 6 waiting" in first and "1 request left" in first
    assert "6 judged" in round_of(lambda body: {"items": [{"item": 1, "code": "none"}]})
    assert list(runs.report("unmapped").description) == [FAULT["explanation"]] * 2
    assert runs.judges.dry_run("blind", "j").requests == 0


def test_a_batch_holds_the_live_requests_and_its_gaps_are_asked_again(runs, server, tmp_path):
    asked = tmp_path / "requests.jsonl"
    assert runs.judges.export_batch("aware", "j", asked, budget=25_000).requests == len(requests_in(asked)) == 2
    runs.judges.export_batch("aware", "j", asked)
    good, bad, broken, *unserved = lines = requests_in(asked)
    assert {(line["method"], line["url"]) for line in lines} == {("POST", "/v1/chat/completions")}
    error = {"custom_id": broken["custom_id"], "response": None, "error": {"code": "batch_expired"}}
    replies = [reply(good["custom_id"], AWARE), reply(bad["custom_id"], ""), error, reply("stranger", AWARE)]
    output = write_lines(tmp_path / "replies.jsonl", replies)
    summary = runs.judges.import_batch(output)
    assert (summary.judged, summary.reasons) == (1, {"empty": 1, "no reply": 1}) and "1 line" in summary.notes[0]
    assert runs.judges.run("aware", "j", server.url, concurrency=1, retry_failed=True).judged == RUNS
    assert server.requests == [line["body"] for line in (bad, broken, *unserved)]
    assert runs.judges.import_batch(output).failed == 0
    with pytest.raises(InputError, match="not its requests"):
        runs.judges.import_batch(asked)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (json.dumps(reply("a", "x")) + '\n{"custom_id": "b", "resp', "line 2"),
        (json.dumps(reply("a", "x")) + "\n" + json.dumps(reply("a", "y")), "line 2: a second, different reply"),
    ],
)
def test_a_damaged_output_file_is_refused(tmp_path, text, cause):
    (tmp_path / "out.jsonl").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_output(tmp_path / "out.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_output_file_as_windows_saves_it(tmp_path, encoding):
    text = json.dumps(reply("a", "é\u2028"), ensure_ascii=False) + "\r\n\r\n"
    (tmp_path / "out.jsonl").write_bytes(text.encode(encoding))
    assert read_output(tmp_path / "out.jsonl").replies["a"].content == "é\u2028"
