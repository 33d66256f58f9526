import pytest

from atlas_core.errors import ConfirmationNeeded, UsageError
from tests.pages.app import press
from tests.store.search.conftest import RUNS, conversation


def cells(atlas):
    table = atlas.report("signatures", labeller="search", taxonomy="kept-searches", model="m")
    return {row.code: (row.flagged, row.checked) for row in table.itertuples() if row.code != "no_cause_found"}


def test_a_kept_search_joins_the_heatmap_follows_imports_and_can_be_removed(atlas, load, tmp_path):
    load(RUNS)
    atlas.search.keep("zürich", "Swiss")
    assert cells(atlas) == {"Swiss": (2, 3)}
    assert sorted(atlas.sql("FROM labels WHERE labeller = 'search'").step) == [2, 2, 3]
    atlas.export(tmp_path / "older.jsonl")
    atlas.search.keep("Done")
    load([conversation(6, said="Zürich")], "more.jsonl")
    assert atlas.import_runs(tmp_path / "older.jsonl").refused == []
    atlas.label()
    assert cells(atlas) == {"Swiss": (3, 4), "Done": (2, 4)}
    assert atlas.search.refresh() == 0

    atlas.search.keep("zürich", "Swiss")  # the same again asks nothing
    with pytest.raises(ConfirmationNeeded, match="replaced by “zürich” in arguments"):
        atlas.search.keep("zürich", "Swiss", "arguments")
    atlas.search.keep("zürich", "Swiss", "arguments", yes=True)
    atlas.search.forget("Done")
    assert atlas.search.kept().values.tolist() == [["Swiss", "zürich", "arguments", 1, 5]]
    atlas.search.forget("Swiss")
    left = "SELECT labeller FROM labels UNION SELECT labeller FROM stored_checks UNION SELECT name FROM labellers"
    assert "search" not in set(atlas.sql(left).labeller)
    with pytest.raises(UsageError, match="No search is kept"):
        atlas.search.forget("Swiss")
    with pytest.raises(UsageError, match="another name"):
        atlas.search.keep("none")


def test_keeping_and_removing_on_the_page(atlas, load, open_page):
    load(RUNS)
    app = open_page(atlas, "Search", q="zürich")
    next(button for button in app.button if button.label == "Keep").click().run()
    assert list(atlas.search.kept().runs) == [3]
    app.button(key="forget.zürich").click().run()
    assert not atlas.search.kept().empty
    press(app, "Remove it")
    assert atlas.search.kept().empty


def test_the_command_asks_before_replacing_a_kept_search(atlas, load, cli):
    load(RUNS)
    atlas.search.keep("zürich", "A")
    again = ("search", "Done", "--keep", "A", "--db", atlas.path)
    assert (cli(*again).exit_code, list(atlas.search.kept().text)) == (1, ["zürich"])
    assert (cli(*again, "--yes").exit_code, list(atlas.search.kept().text)) == (0, ["Done"])
