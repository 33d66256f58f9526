"""The bundle, and the folder that it is written to."""

import json
import re

import pytest

from atlas_core import Atlas
from atlas_core.errors import UsageError
from atlas_core.files.output import Output
from atlas_core.publishing import sections
from atlas_core.publishing.folder import OutputFolder
from atlas_core.reports.registry import REPORTS
from atlas_core.request import Request
from tests.latex import pdflatex
from tests.logs import judged, row, write_lines

AWKWARD_MODEL = "<script>m_1 & 中"
TAXONOMY = """name = "mine"
source = "Our lab's notes {50% done"
[[categories]]
code = "rude"
name = "Rude"
definition = "Is rude."
"""
OPTIONS = {"reports": ["outcomes", "signatures"], "labeller": "ann", "taxonomy": "mine"}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    atlas = Atlas(folder / "a.duckdb")
    atlas.workspace.ready(bundled=False)
    (folder / "t.toml").write_text(TAXONOMY)
    atlas.add_taxonomy(folder / "t.toml")
    runs = [
        judged(n, "success" if n < 9 else "failure", ["rude"] * (n < 3), ["rude"], "ann", "mine", model=AWKWARD_MODEL)
        for n in range(12)
    ]
    atlas.import_runs(write_lines(folder / "r.jsonl", runs), workers=1)
    invented = write_lines(folder / "s.jsonl", [row(1, model="toy", origin="synthetic")])
    atlas.import_runs(invented, collection="toys", workers=1)
    return atlas, atlas.publishing.bundle(folder / "out", **OPTIONS).folder


def read(bundle, name):
    return (bundle[1] / name).read_text(encoding="utf-8")


def test_origins_stay_apart_and_figures_without_data_are_left_out(bundle):
    figures = sorted(path.relative_to(bundle[1]).as_posix() for path in bundle[1].rglob("*.svg"))
    assert figures == ["measured/b/outcomes.svg", "measured/b/signatures.svg", "synthetic/b/outcomes.svg"]
    assert "toy" not in read(bundle, "measured/b/outcomes.csv") and "m_1" not in read(
        bundle, "synthetic/b/outcomes.csv"
    )
    assert json.loads(read(bundle, "manifest.json"))["without_data"] == ["synthetic/b/signatures"]


def test_tables_give_rates_with_interval_and_n(bundle):
    assert re.search(r"& 12 & 0 & 12 & 75\.0 \{\[\}4\d\.\d, 9\d\.\d", read(bundle, "measured/b/outcomes.table.tex"))
    assert re.search(r"Rude & 25\.0 .*n=12", read(bundle, "measured/b/signatures.table.tex"))


def test_methods_and_references_hold_only_what_was_used(bundle):
    methods, references = read(bundle, "methods.txt"), read(bundle, "references.bib")
    assert "12 measured runs of 1 system on 12 tasks, and separately 1 synthetic run" in methods
    assert re.search(r"Labels come from: ann [^;]*, on 12 runs\.", methods)
    assert [word for word in ("rules", "kappa", "pass^k", "gate", "model-labelled") if word in methods] == []
    assert references.count("@") == 1 and "Our lab's notes" in references and "author" not in references


def test_the_report_loads_nothing_and_no_file_names_this_machine(bundle):
    report = read(bundle, "report.html")
    assert "<script" not in report and "&lt;script&gt;m_1" in report
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#"][^"]*)', report)} == {"data:"}
    assert "r.jsonl" in read(bundle, "inputs.csv") and str(bundle[1].parent) not in read(bundle, "inputs.csv") + report


def test_a_read_only_database_gives_the_same_bytes(bundle):
    again = Atlas(bundle[0].path, read_only=True).publishing.build_bundle(**OPTIONS)
    assert [n for n, file in again.files.items() if file != (bundle[1] / n).read_bytes() and n[-4:] != ".pdf"] == []


def test_the_article_compiles(bundle):
    text = pdflatex(bundle[1], bibtex=True)
    assert "75.0[" in text and "Thetaxonomymine" in text


def test_filters_that_match_nothing_write_nothing(bundle, cli, tmp_path):
    done = cli("bundle", "-o", tmp_path / "out", "--model", "nobody", "--db", bundle[0].path)
    assert (done.exit_code, (tmp_path / "out").exists()) == (2, False)


def test_the_sections_name_real_figures():
    assert all(REPORTS[name].draw for name in (*sections.PER_SLICE, *sections.ACROSS_SLICES, *sections.PUBLISHED))


def test_only_its_own_unedited_files_are_replaced_or_removed(tmp_path):
    OutputFolder(tmp_path, "bundle").write(
        dict.fromkeys(["a", "edited", "old/b", "old_edited"], b"1"), Output(), prune=True
    )
    for name in ("edited", "old_edited", "theirs"):
        (tmp_path / name).write_bytes(b"mine")
    written = OutputFolder(tmp_path, "bundle").write({"a": b"2", "edited": b"2"}, Output(), prune=True)
    with pytest.raises(UsageError, match="theirs"):
        OutputFolder(tmp_path, "bundle").write({"a": b"3", "theirs": b"3"}, Output(), prune=True)
    found = {path.name: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    assert found == {"a": b"2"} | dict.fromkeys(["edited", "old_edited", "theirs"], b"mine")
    assert written.kept == ("edited",)


def test_no_figure_of_runs_is_filed_where_the_filters_do_not_apply(bundled):
    with bundled.scope(Request.of(benchmark="tau-bench", suite="airline")) as scope:
        usual, named = (sections.plan_sections(scope, only, runs_only=False) for only in ([], ["judged-corrupt"]))
    unfiltered = [name for section in usual if not section.origin for name in section.reports]
    assert [name for name in unfiltered if REPORTS[name].is_on_runs] == []
    assert [section.folder for section in named if section.reports] == ["measured/tau-bench_airline"]
