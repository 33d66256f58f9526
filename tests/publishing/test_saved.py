"""Saved figures, and each system's colour and shape."""

import pandas as pd
import pytest

from atlas_core.errors import ConfirmationNeeded, UsageError
from atlas_core.figures import theme
from atlas_core.reports.registry import REPORTS
from atlas_core.scoring import symbols
from atlas_core.store.figure_names import NOT_ON_RUNS
from atlas_core.store.publishing import put_figure
from tests.logs import row, tau, write_lines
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
    atlas.publishing.save("second", "outcomes")
    app = open_page(atlas, "Publish")
    assert list(app.dataframe[0].value.name) == ["first", "second"]
    press(app, "Remove this saved figure")
    press(app, "Remove this saved figure")  # a double click
    assert list(atlas.publishing.saved().name) == ["first", "second"]
    press(app, "Remove it")
    assert list(atlas.publishing.saved().name) == ["second"]
    assert "Remove it" not in [button.label for button in app.button]


def options_of(atlas):
    return dict(atlas.publishing.saved()[["name", "options"]].itertuples(index=False))


def test_saving_under_a_used_name_asks_first(atlas, load, cli, open_page):
    load([row(1)])
    for _ in range(2):
        atlas.publishing.save("f", "outcomes", title="Old")
    with pytest.raises(ConfirmationNeeded, match="--title Old"):
        atlas.publishing.save("f", "outcomes")
    command = ("figure", "outcomes", "--save", "f", "--title", "New", "--db", atlas.path)
    assert (cli(*command).exit_code, options_of(atlas)) == (1, {"f": "--title Old"})
    assert (cli(*command, "--yes").exit_code, options_of(atlas)) == (0, {"f": "--title New"})
    app = open_page(atlas, all="1")
    app.text_input("save.overview.name").set_value("f")
    press(app, "Save")
    assert list(atlas.publishing.saved().report) == ["outcomes"]
    press(app, "Replace it")
    assert list(atlas.publishing.saved().report) == ["overview"]


def test_saved_figures_follow_renames(atlas, load):
    load([row(1, model="x", suite="s"), row(1, model="x", agent="react", suite="s")], collection="old")
    load([row(1, model="GPT-5", suite="s"), row(1, model="GPT-5", benchmark="c", suite="s")], "2.jsonl", collection="2")
    save, library = atlas.publishing.save, atlas.library
    save("filters", "outcomes", benchmark="b", suite="s", model="x", agent="react", collection="old")
    save("systems", "outcomes", system=["x (react)", "GPT-5"], rename={"x (react)": "X"})
    save("sides", "compare", baseline="x", candidate="GPT-5")
    save("collections", "compare", agent="default", a="old", b="collection:2")
    save("elsewhere", "outcomes", benchmark="c", suite="s")
    save("paper", "pae-gated", model="GPT-5")
    library.rename_system("x", "y")
    library.rename_system("y", agent="react", new_agent="loop")
    library.rename_system("GPT-5", "z")
    library.rename_benchmark("b", "bench", new_suite="part")
    library.rename_collection("old", "z")  # which is also a system's name
    library.rename_collection("2", "two")
    assert options_of(atlas) == {
        "filters": "--benchmark bench --suite part --model y --agent loop --collection z",
        "systems": "--system 'y (loop)' --system z --rename 'y (loop)=X'",
        "sides": "--baseline y --candidate z",
        "collections": "--agent default --a collection:z --b collection:two",
        "elsewhere": "--benchmark c --suite s",
        "paper": "--model GPT-5",
    }


def test_a_saved_figure_follows_a_merge_and_a_rename_of_part_of_a_model(atlas, load):
    load([row(1, model="x"), row(1, model="x", agent="react"), row(2, model="y")])
    atlas.publishing.save("model", "outcomes", model="x")
    atlas.publishing.save("both", "outcomes", system=["x", "y"], rename={"x": "X", "y": "Y"})
    atlas.library.rename_system("x", "y", agent="default", yes=True)
    assert options_of(atlas) == {"model": "--model x --model y", "both": "--system y --rename y=Y"}


def test_a_saved_figure_follows_a_rename_by_an_import(atlas, load):
    load([tau(1)], "log.json", model="typo")
    atlas.publishing.save("f", "outcomes", model="typo")
    load([tau(1)], "log.json", model="right", yes=True)
    assert options_of(atlas) == {"f": "--model right"}


def test_the_store_knows_which_reports_name_no_runs():
    named = {"model", "system", "benchmark"}
    expected = {r.name for r in REPORTS.values() if r.draw and not r.is_on_runs and named & set(r.options.names)}
    assert expected == NOT_ON_RUNS


@pytest.mark.slow
def test_a_saved_figure_says_which_of_its_names_have_no_runs(atlas, load, cli, open_page, tmp_path):
    load([row(1, model="x"), row(1, model="y", benchmark="c")])
    load([row(1, model="y")], "2.jsonl", collection="gone")
    atlas.publishing.save("f", "outcomes", benchmark="b", model=["x", "y"])
    assert atlas.publishing.warnings("f") == []
    atlas.library.remove_collection("gone")
    warning = "The saved figure 'f' names the model 'y', which has no runs."
    made = cli("figures", "-o", tmp_path / "out", "--format", "svg", "--db", atlas.path)
    assert (made.exit_code, warning in made.stderr, (tmp_path / "out" / "f.svg").exists()) == (1, True, True)
    assert warning in cli("figures", "--db", atlas.path).stderr
    assert warning in atlas.publishing.build_bundle(reports="cost", runs_only=True).notes
    assert [shown.value for shown in open_page(atlas, "Publish").warning] == [warning]


@pytest.mark.slow
def test_a_figure_is_pinned_to_a_collection_only_if_the_user_chose_it(bundled_copy, open_page, tmp_path):
    def add(model):
        run = row(1, model=model, benchmark="tau-bench", suite="airline")
        bundled_copy.import_runs(write_lines(tmp_path / f"{model}.jsonl", [run]), collection=model)

    add("first")
    for name, query in {"default": {}, "chosen": {"collection": "first"}}.items():
        app = open_page(bundled_copy, **query)
        app.text_input("save.overview.name").set_value(name)
        press(app, "Save")
    add("later")
    shown = {
        saved.name: {system.split()[0] for system in bundled_copy.result("outcomes", saved.request).data.system}
        for saved in bundled_copy.publishing.saved_figures()
    }
    assert shown == {"default": {"first", "later"}, "chosen": {"first"}}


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
