import json

import pytest

from atlas_core import Atlas
from tests.logs import row, write_lines


def conversation(task, said="Done.", result="ok", arguments=None, **more):
    """Step 1 and 2 are calls sent together, and step 3 is a message."""
    calls = [{"name": "look", "id": "a"}, {"name": "book", "id": "b", "arguments": arguments or {}}]
    messages = [
        {"role": "system", "content": "Follow the handbook."},
        {"role": "user", "content": "Please help."},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "nothing"},
        {"role": "tool", "tool_call_id": "b", "content": result},
        {"role": "assistant", "content": said},
        {"role": "user", "content": "Farewell."},
    ]
    return row(task, messages=messages, **more)


RUNS = [
    conversation(1, said="Off to Zürich <b>now</b>, Zürich!"),
    conversation(2, result=json.dumps({"city": "Zürich"}), model="other"),
    conversation(3, arguments={"city": "ZU\u0308RICH"}),
    conversation(4),
    row(5),
]


@pytest.fixture(scope="module")
def searchable(tmp_path_factory):
    """Only read it."""
    folder = tmp_path_factory.mktemp("search")
    atlas = Atlas(folder / "atlas.duckdb")
    assert atlas.import_runs(write_lines(folder / "runs.jsonl", RUNS)).refused == []
    return atlas
