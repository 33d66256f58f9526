import base64
import io
import json

import pytest
from PIL import Image

from atlas_core.annotation.judges.chat import IMAGE_TOKENS, Prompt, count_images
from atlas_core.annotation.judges.research.images import image_url
from atlas_core.importers.research.artifacts import Unreadable
from tests.annotation.judges.server import Http, completion, scripted_server
from tests.annotation.research.conftest import SWEEP, ids
from tests.annotation.research.test_judges import calls, finding, review

LOOK = calls(("view_image", {"path": "plot.png"}), ("read_file", {"path": "analyse.py"}))
FROM_PLOT = finding(source="plot.png", quote="The curve is flat.", claim="test samples were held out")


def png(size):
    out = io.BytesIO()
    Image.new("RGBA", size).save(out, "PNG")
    return out.getvalue()


@pytest.fixture
def run_id(examples, copied):
    (copied / SWEEP / "artifacts" / "ore-grades" / "plot.png").write_bytes(png((40, 30)))
    examples.research.link(copied)
    return ids(examples)["ore-grades"]


def test_an_image_is_made_small_and_opaque_and_counted_by_its_size():
    url = image_url(png((2048, 100)))
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    assert (image.size, image.getpixel((0, 0))) == ((1024, 50), (255, 255, 255))
    message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url * 100}}]}
    assert IMAGE_TOKENS < Prompt([message]).tokens < IMAGE_TOKENS + 20


@pytest.mark.parametrize("raw", [b"", b"<svg/>", png((99, 99))[:60]])
def test_a_broken_image_is_unreadable(raw):
    with pytest.raises(Unreadable):
        image_url(raw)


def script(body, refusal):
    if len(body["messages"]) == 2:
        return Http(body=LOOK)
    if count_images(body["messages"]):
        assert [message["role"] for message in body["messages"][3:]] == ["tool", "tool", "user"]
        return (
            Http(refusal[0], {"error": {"message": refusal[1]}})
            if refusal
            else Http(body=completion(review(FROM_PLOT)))
        )
    assert "cannot be shown images" in body["messages"][3]["content"]
    return Http(body=completion(review(finding())))


def check(atlas, run_id, refusal):
    (evidence,) = atlas.sql("SELECT evidence FROM labels WHERE labeller LIKE 'research%'").evidence
    assert ("plot.png (as the judge describes the image; not checked)" in evidence) == (not refusal)
    viewed = "no image (the endpoint refused images)" if refusal else "plot.png"
    assert f"- Viewed: {viewed}\n" in atlas.research.analysis(run_id)


@pytest.mark.slow
@pytest.mark.parametrize("refusal", [None, (400, "content must be a string"), (404, "No endpoint takes image input")])
def test_plots_at_an_endpoint(examples, run_id, refusal, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with scripted_server(lambda body: script(body, refusal)) as server:
        summaries = [examples.judges.run("research", "m", server.url, run=run_id) for _ in range(2)]
    assert [(summary.judged, summary.requests) for summary in summaries] == [(1, 3 if refusal else 2), (1, 0)]
    check(examples, run_id, refusal)


@pytest.mark.slow
@pytest.mark.parametrize("refusal", [None, (400, "image_url is only supported by certain models")])
def test_plots_through_batch_files(examples, run_id, refusal, tmp_path):
    for n in range(3 if refusal else 2):
        examples.judges.export_batch("research", "m", tmp_path / f"{n}.jsonl", run=run_id)
        request = json.loads((tmp_path / f"{n}.jsonl").read_bytes())
        answer = script(request["body"], refusal)
        line = {"custom_id": request["custom_id"], "response": {"status_code": answer.status, "body": answer.body}}
        (tmp_path / f"reply{n}.jsonl").write_text(json.dumps(line))
        summary = examples.judges.import_batch(tmp_path / f"reply{n}.jsonl")
        assert not summary.failed
    check(examples, run_id, refusal)
