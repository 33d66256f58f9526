import io
import json
from pathlib import PurePath

from atlas_core.files import json_parts
from atlas_core.files.json_text import decode_document


def test_parts_hold_all_that_python_writes(monkeypatch):
    """A streaming parser that replaces the splitter must pass this."""
    monkeypatch.setattr(json_parts, "PART_BYTES", 20)
    content = json.dumps([{"score": float("nan")}, {"text": "half \ud83d!"}, {"trace_id": 2**100}]).encode()
    chunks = list(json_parts.split_json(content, io.BytesIO(content).read))
    records = [record for chunk in chunks for record in decode_document(PurePath("r.json"), chunk.content).value]
    assert len(chunks) > 1
    assert records == [{"score": None}, {"text": "half \ufffd!"}, {"trace_id": 2**100}]
