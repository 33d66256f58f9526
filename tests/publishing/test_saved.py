"""Saved figures, and each system's colour and shape."""

import pandas as pd
import pytest

from atlas_core.errors import UsageError
from atlas_core.figures import theme
from atlas_core.scoring import symbols
from atlas_core.store.publishing import put_figure
from tests.logs import row, write_lines
from tests.pages.app import press


def test_a_saved_figure_is_made_again_from_new_runs(atlas, load, cli, tmp_path):
    load([row(1)])
    db = ("--db", atlas.path)
    assert cli("figure", "outcomes", "--save", "Fig 1", "--benchmark", "b", "--width", "single", *db).exit_code == 0
    assert "--benchmark b --width single" in cli("figures", *db).stdout
    load([row(1, model="newcomer"), row(1, model="elsewhere", benchmark="c")], "more.jsonl")
    assert cli("figures", "-o", tmp_path / "out", "--format", "svg", *db).exit_code == 0
    svg = (tmp_path / "out" / "Fig-1.svg").read_text(encoding="utf-8")
    assert "newcomer" in svg and "elsewhere" not in svg and 'width="234pt"' in svg
    for name, report in (("../up", "outcomes"), ("fig-1", "outcomes"), ("table", "flawed")):
        with pytest.raises(UsageError):
            atlas.publishing.save(name, report)
    assert [cli("figures", "--forget", "Fig 1", *db).exit_code for _ in range(2)] == [0, 2]


def test_a_figure_saved_with_an_ignored_option_by_an_older_version_opens(empty_atlas, tmp_path):
    empty_atlas.import_runs(write_lines(tmp_path / "r.jsonl", [row(1), row(2, "failure")]))
    with empty_atlas.database.write() as connection:
        put_figure(connection, "old", "outcomes", {"benchmark": ["b"], "among": "failed", "labeller": ["removed"]})
    assert list(empty_atlas.publishing.saved().options) == ["--benchmark b"]
    assert empty_atlas.publishing.remake(tmp_path / "out", format="svg").notes == ()
    assert list(pd.read_csv(tmp_path / "out" / "old.csv").success_rate) == [0.5]


def test_the_page_shows_and_removes_a_saved_figure(atlas, load, open_page):
    load([row(1)])
    atlas.publishing.save("first", "outcomes")
    app = open_page(atlas, "Publish")
    assert list(app.dataframe[0].value.name) == ["first"]
    press(app, "Remove this saved figure")
    assert atlas.publishing.saved().empty


def test_a_system_keeps_its_colour_and_shape(atlas, load):
    def now():
        with atlas.scope() as scope:
            return symbols.system_symbols(scope.connection)

    load([row(1, model="first")], collection="early")
    load([row(1, model=f"m{n}") for n in range(8)], "second.jsonl")
    before = now()
    assert len({colour for colour, _ in before.values()}) == len(theme.SYSTEM_COLOURS) == symbols.COLOURS
    load([row(1, model=f"a{n}") for n in range(21)], "third.jsonl")
    assert len(set(now().values())) == 30 and before.items() <= now().items()
    assert len(theme.SYSTEM_SHAPES) == symbols.SHAPES

    atlas.library.remove_collection("early")
    atlas.library.rename_system("m3", new_model="renamed")
    assert (now()["m5"], now()["renamed"]) == (before["m5"], before["m3"])
    drawn = str(atlas.figure("outcomes", system="m5", rename={"m5": "short"}).to_dict(validate=False))
    assert [colour for colour in theme.SYSTEM_COLOURS if colour in drawn] == [theme.SYSTEM_COLOURS[before["m5"][0]]]
