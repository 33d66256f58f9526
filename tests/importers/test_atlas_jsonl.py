"""Agent Atlas's own JSON Lines, as a harness writes them."""

import json

from atlas_core import Atlas
from tests.logs import write_lines


def test_arguments_given_as_json_text_are_parsed_and_an_export_keeps_them(atlas, tmp_path):
    twice = json.dumps('{"id": 3}')
    calls = [{"name": "a", "arguments": text} for text in ('{"id": 1}', "{broken", "42")]
    calls.append({"function": {"name": "a", "arguments": twice}})
    line = {"benchmark": "b", "model": "m", "task_id": "1", "outcome": "success"}
    atlas.import_runs(
        write_lines(tmp_path / "r.jsonl", [line | {"messages": [{"role": "assistant", "tool_calls": calls}]}])
    )
    atlas.export(tmp_path / "export.jsonl")
    (other := Atlas(tmp_path / "other.duckdb")).import_runs(tmp_path / "export.jsonl")
    for (run,) in (atlas.runs(), other.runs()):
        assert [call.arguments for call in run.messages[0].tool_calls] == [{"id": 1}, "{broken", "42", '{"id": 3}']
