"""The manual against the product."""

import re
import shlex
from dataclasses import fields
from textwrap import dedent

import pytest

from atlas_core import Atlas
from atlas_core.cli import main
from atlas_core.reports.registry import REPORTS
from atlas_core.request import Request, flag
from tests.conftest import ROOT
from tests.logs import tau, write

PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [*ROOT.glob("*.md"), ROOT / "data/README.md", *ROOT.glob("docs/**/*.md")]
}
MANUAL = "\n".join(PAGES.values())


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / page], re.DOTALL)


def test_every_command_report_and_option_is_documented():
    wanted = [f"`atlas {name}" for name in main.commands] + [f"`{name}`" for name in REPORTS]
    wanted += [flag(option.name) for option in fields(Request)]
    assert [words for words in wanted if words not in MANUAL] == []


def test_the_python_names_in_the_reference_exist():
    names = re.findall(r"`(\w+)\([\w, .]*\)`", PAGES[ROOT / "docs/reference.md"])
    assert len(names) > 10
    assert [name for name in names if not hasattr(Atlas, name)] == []


def test_links_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_headings_find_them():
    def anchors(text):
        headings = re.findall(r"^#+ (.+)", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    known = {page: anchors(text) for page, text in PAGES.items()}
    broken = [
        f"{page.name}: {target}#{anchor}"
        for page, text in PAGES.items()
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", text)
        if anchor not in known.get((page.parent / target).resolve() if target else page, ())
    ]
    assert broken == []


def test_the_views_have_their_documented_columns(bundled):
    rows = re.findall(r"^\| `(\w+)` \|[^|]+\|(.+)\|$", PAGES[ROOT / "docs/database.md"], re.MULTILINE)
    assert len(rows) == 11
    for view, columns in rows:
        listed = re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", columns))
        assert set(listed) <= set(bundled.sql(f"FROM {view} LIMIT 0").columns)


def test_the_readmes_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "results" / "m-airline.json", [tau()])
    names = {}
    exec(*examples("README.md", "python"), names)
    assert list(names["atlas"].report("outcomes").runs) == [1]


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "results" / "my-model-airline.json", [tau(n, reward=float(n % 2)) for n in range(4)])
    return tmp_path


def test_the_references_commands(results, cli):
    (commands,) = examples("docs/reference.md", "sh")
    for command in commands.splitlines():
        assert cli(*shlex.split(command)[1:]).exit_code == 0, command
    assert "Ours" in (results / "signatures.svg").read_text(encoding="utf-8")


def test_the_python_examples_follow_on_from_each_other(results):
    names = {}
    for page in ("reference", "review", "publishing"):
        exec("".join(examples(f"docs/{page}.md", "python")).replace("(4, 7)", "(1, 2)"), names)
    assert list(names["atlas"].sql("FROM reviews").reviewer) == ["ann"]
    assert (results / "paper" / "atlas" / "report.html").exists()


def test_the_format_examples(atlas, tmp_path):
    (tmp_path / "r.jsonl").write_text("".join(examples("docs/format.md", "jsonl")), encoding="utf-8")
    (tmp_path / "t.toml").write_text(*examples("docs/format.md", "toml"), encoding="utf-8")
    assert atlas.import_runs(tmp_path / "r.jsonl").added == 3
    assert {"ann", "rules"} <= set(atlas.sql("FROM labels").labeller)
    assert atlas.add_taxonomy(tmp_path / "t.toml").codes == ("rude",)


def test_the_guides_clause_has_the_hit_that_the_guide_shows(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = "docs/guides/tool-agents.md"
    cli("import", ROOT / "docs/guides/shop.jsonl")
    (clause,), (hit,) = examples(guide, "toml"), examples(guide, "text")
    (tmp_path / "shop.toml").write_text(cli("procedure", "--benchmark", "shop").stdout + clause, encoding="utf-8")
    assert dedent(hit).strip() in cli("procedure", "shop.toml").stdout
    cli("label", "--procedure", "shop.toml")
    assert list(Atlas().report("corrupt").corrupt) == [1]


def test_the_guides_commands_have_only_flags_that_exist(cli):
    guides = [page for page in PAGES if page.parent.name == "guides" or page == ROOT / "README.md"]
    commands = [line for page in guides for line in re.findall(r"^ *atlas ([a-z].+)", PAGES[page], re.MULTILINE)]
    assert len(commands) > 10
    for command in commands:  # an unknown flag is refused before --help is answered
        assert cli(*shlex.split(command, comments=True), "--help").exit_code == 0, command


def test_the_readmes_accuracy_is_that_of_the_accuracy_page():
    figures = re.findall(r"\| (\d+% \(\d+ of \d+)\)", PAGES[ROOT / "README.md"])
    assert len(figures) == 8
    assert [figure for figure in figures if f"| {figure};" not in PAGES[ROOT / "docs/accuracy.md"]] == []
