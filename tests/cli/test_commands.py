import csv
import io
import json
import re
from dataclasses import replace

import pytest

from atlas_core import Atlas
from atlas_core.cli import HELP_SECTIONS, main
from atlas_core.reports import coverage_suite, coverage_work
from atlas_core.reports.registry import REPORTS
from atlas_core.request import Request
from tests.logs import row, tau, tau_crash, write, write_lines

HOSTILE = "=1+1 $5 & 10% <b>a_b</b> | \x1b[31m"


@pytest.fixture(scope="module")
def one_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one_run")
    atlas = Atlas(folder / "atlas.duckdb")
    assert atlas.import_runs(write_lines(folder / "r.jsonl", [row(1, model=HOSTILE)]), workers=1).added == 1
    return atlas


def test_an_import_prints_its_result_and_what_to_do_next(atlas, cli, tmp_path):
    result = cli("import", write(tmp_path / "m-airline.json", [tau()]), "--db", atlas.path)
    assert result.exit_code == 0
    assert result.stdout.startswith("Read 1 run from 1 file: 1 new.")
    assert f"atlas dashboard --db {atlas.path}" in result.stdout
    assert "model m, from the file's name" in result.stderr


def test_the_database_defaults_to_the_environment(cli, tmp_path):
    cli("import", write(tmp_path / "r.json", [tau()]))
    assert (tmp_path / "default.duckdb").exists()
    assert json.loads(cli("sql", "SELECT sum(trial + 1) AS n FROM runs", "--format", "json").stdout) == [{"n": 1}]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("outcomes", "model agent benchmark suite condition runs errors success_rate low high"),
        ("reliability", "k pass_hat_k pass_at_k gated_pass_hat_k"),
        ("signatures", "code runs checked rate low high"),
        ("corrupt", "successes checked corrupt gated_success_rate low high"),
        ("divergence", "a b n divergence kappa low high"),
        ("coverage", "operation scored_units tier salience_share"),
    ],
)
def test_the_public_reports_as_strict_json(bundled, cli, name, columns):
    result = cli("report", name, "--format", "json", "--db", bundled.path)
    rows = json.loads(result.stdout, parse_constant=pytest.fail)
    assert set(columns.split()) <= rows[0].keys()


@pytest.mark.parametrize("runs", ["crashed", *(pytest.param(r, marks=pytest.mark.slow) for r in ("unscored", "none"))])
def test_every_report_and_figure_handles_a_database_without_scored_runs(atlas, load, runs):
    load([tau_crash()] if runs == "crashed" else [tau(reward=None)], "r.json")
    request = Request.of(suite="absent" if runs == "none" else None)
    with atlas.scope(request) as scope:
        for report in REPORTS.values():
            if report not in coverage_suite.REPORTS + coverage_work.REPORTS:  # which read no run
                result = report.run(replace(scope, request=report.narrow(request)))
                assert result.data.empty or not report.draw or report.canvas(result, request).spec()["height"] > 0


def test_a_logs_text_stays_text_in_every_format(one_run, cli):
    def printed(format_name):
        return cli("report", "outcomes", "--format", format_name, "--db", one_run.path).stdout

    assert json.loads(printed("json"))[0]["model"] == HOSTILE
    assert next(csv.DictReader(io.StringIO(printed("csv"))))["model"].startswith("'=1+1 $5")
    assert r"\$5 \& 10\% \ensuremath{<}b\ensuremath{>}a\_b" in printed("latex")
    assert r"\$5 \& 10% \<b\>a_b\</b\> \|" in printed("markdown")
    assert "=1+1 $5 & 10% <b>a_b</b> |  [31m" in printed("table")


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("report outcome", "outcomes"),
        ("report signatures --taxonomy x", "agentatlas-poc"),
        ("report signatures --labeller x", "outcome-only"),
        ("report signatures --level x", "kind"),
        ("report divergence --a rules --b rules", "two different"),
        ("figure outcomes -o f.jpg", ".pdf"),
        ("figure outcomes -o f.pdf --model x", "No run has the model 'x'"),
        ("figure outcomes -o f.pdf --width 1", "single"),
        ("figure flawed -o f.pdf", "atlas report flawed"),
        ("import x --format y", "tau-bench"),
        ("sql nonsense", "views"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_the_fix(one_run, cli, words, fix):
    result = cli(*words.split(), "--db", one_run.path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert fix in result.stderr


def test_an_export_never_overwrites_the_database(one_run, cli):
    assert cli("export", "-o", one_run.path, "--db", one_run.path).exit_code == 2
    assert len(cli("export", "--db", one_run.path).stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("categories", "cause"),
    [
        ("[]", "no categories"),
        ('[{code = "none", name = "N", definition = "D"}]', "reserved"),
        ("[{", "not a taxonomy"),
    ],
)
def test_a_bad_taxonomy(atlas, cli, tmp_path, categories, cause):
    (tmp_path / "t.toml").write_text(f'name = "t"\nsource = "s"\ncategories = {categories}')
    result = cli("taxonomy", tmp_path / "t.toml", "--db", atlas.path)
    assert result.exit_code == 1
    assert cause in result.stderr


def test_help_lists_each_command_once_under_its_task(cli):
    listed = [name for names in HELP_SECTIONS.values() for name in names]
    assert sorted(listed) == sorted(name for name, command in main.commands.items() if not command.hidden)
    text = cli("--help").stdout
    assert re.findall(r"^  ([a-z][a-z-]*)  ", text, re.MULTILINE) == listed
    assert [heading for heading in HELP_SECTIONS if f"\n{heading}:\n" not in text] == []


@pytest.mark.parametrize("words", [["measure"], ["coverage", "remake"]])
def test_maintainers_commands_are_hidden_but_still_run(cli, words):
    assert f"  {words[-1]} " not in cli(*words[:-1], "--help").stdout
    assert cli(*words, "--help").exit_code == 0
