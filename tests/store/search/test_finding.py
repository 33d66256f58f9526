import json

import pytest

from atlas_core.errors import UsageError
from tests.pages.app import page_html


def test_each_match_has_its_step_and_runs_without_transcripts_are_counted(searchable):
    found = searchable.search.find("zürich")
    assert found.hits[["task_id", "place", "step"]].values.tolist() == [
        ["1", "agent", 3],
        ["2", "results", 2],
        ["3", "arguments", 2],
    ]
    assert list(found.hits.excerpt[:2]) == ["Off to «Zürich» <b>now</b>, «Zürich»!", '{"city": "«Zürich»"}']
    assert (found.total, found.runs, found.searched, found.without_transcript) == (3, 3, 4, 1)


def test_filters_and_places(searchable):
    assert list(searchable.search("zürich", model="other").task_id) == ["2"]
    assert list(searchable.search("zürich", "arguments").task_id) == ["3"]
    assert (len(searchable.search("handbook")), len(searchable.search("handbook", "system"))) == (0, 4)
    assert [set(searchable.search(words).step) for words in ("please", "farewell")] == [{1}, {3}]
    with pytest.raises(UsageError, match="Choose from"):
        searchable.search("x", "nowhere")
    with pytest.raises(UsageError, match="among"):
        searchable.search("zürich", among="failed")


def test_pages_make_up_the_whole_list(searchable):
    whole = searchable.search("e")[["run_id", "message"]].values.tolist()
    pages = [searchable.search.find("e", limit=5, offset=offset) for offset in range(0, len(whole) + 5, 5)]
    assert [hit for page in pages for hit in page.hits[["run_id", "message"]].values.tolist()] == whole
    assert {page.total for page in pages} == {len(whole)} and len(whole) > 10


def test_the_command(searchable, cli):
    done = cli("search", "ZÜRICH", "--limit", 2, "--page", 2, "--format", "json", "--db", searchable.path)
    assert [hit["task_id"] for hit in json.loads(done.stdout)] == ["3"]
    assert "1 selected run has no transcript" in done.stderr and "page 2 of 2" in done.stderr
    assert cli("search", "--keep", "x", "--db", searchable.path).exit_code == 2


def test_the_page_marks_matches_and_keeps_a_logs_text_as_text(searchable, open_page):
    words = page_html(open_page(searchable, "Search", q="zürich", page="9"))
    assert "<mark>Zürich</mark> &lt;b&gt;now" in words and "step=3" in words and "was not searched" in words
