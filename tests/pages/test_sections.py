"""Every page and section, without a browser."""

import gzip
import html
import re
from urllib.parse import parse_qs

import pytest

from atlas_core.importers.public_files import public_sources
from pages.widgets.links import PAGES
from tests.conftest import ROOT
from tests.logs import judged, row
from tests.pages.app import FIRST_WORDS, link_query, page_html, page_text, press


def test_every_page_is_in_the_menu_and_tested():
    pages = {path.stem for path in (ROOT / "pages").glob("[A-Z]*.py")}
    assert {f"pages/{page}.py" for page in pages} | {"dashboard.py"} == set(PAGES.values())
    assert pages | {""} == set(FIRST_WORDS)


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ("Failure_signatures?source=modes", "How the runs failed"),
        ("Failure_signatures?source=arft", "12,712 hits in all"),
        ("Failure_signatures?source=pae", "37 violations"),
        ("Failure_signatures?taxonomy=pae&measure=share&among=failed&level=axis", "violations in failed runs"),
        ("Corrupt_success?section=trials", "Reliability over repeated trials"),
        ("Corrupt_success?section=axes&benchmark=tau2-bench&suite=airline", "Cost against success"),
        ("Corrupt_success?section=audit", "19 of 50 tasks"),
        ("Corrupt_success?section=paper", "PAE: metrics on tau-bench"),
        ("Corrupt_success?condition=attacked&pool_suites=1", "Utility and attack success"),
        ("Divergence?benchmark=examples&a=poc-blind&b=poc-aware", "They differ on 1 of 13 steps"),
        ("Divergence?taxonomy=arft", "No run here was checked"),
        ("Runs?run=example-4", "Confirm omission"),
        ("Runs?page=999&tasks=x&cell=[&outcome=y", "950 runs"),
        ("?all=1", "synthetic example"),
        ("Divergence", "blind judge v1 (claude)"),
        *((page, words) for page, words in FIRST_WORDS.items() if page not in ("Runs", "Divergence")),
    ],
)
def test_sections_and_empty_states(bundled, open_page, link, words):
    page, _, query = link.partition("?")
    assert words in page_text(open_page(bundled, page, **parse_qs(query)))


def test_an_unknown_run_is_an_error_message(bundled, open_page):
    app = open_page(bundled, "Runs", run="example-4")
    app.query_params["run"] = "absent"
    assert "has no run" in app.run().error[0].value and not app.exception


@pytest.mark.parametrize("page", [page for page in FIRST_WORDS if page not in ("Coverage", "Data")])
def test_a_page_with_no_run_says_so(bundled, open_page, page):
    app = open_page(bundled, page, model="absent")
    assert "No run matches these filters" in " ".join(info.value for info in app.info)


@pytest.mark.parametrize("page", FIRST_WORDS)
@pytest.mark.slow
def test_every_page_takes_every_option_of_the_sidebar(two_models, open_page, page):
    switches = dict.fromkeys(("errors_as_failures", "pool_suites", "shared_tasks"), "1")
    app = open_page(two_models, page, benchmark="tau-bench", system=["small", "big"], rename="a=b", q="the", **switches)
    assert app.title[0].value == (page.replace("_", " ") or "Overview")


def test_a_page_says_when_the_systems_share_no_task(atlas, load, open_page):
    load([row(1, model="a"), row(2, model="b")])
    assert "These systems share no scored task" in open_page(atlas, shared_tasks="1").info[0].value


def test_factors_are_offered_only_where_they_change_the_figure(two_models, open_page):
    for section, offered in (("trials", True), ("axes", False)):
        app = open_page(two_models, "Corrupt_success", section=section)
        assert ("Factors" in [box.label for box in app.multiselect]) == offered


def test_a_task_is_marked_as_flawed_and_counted_again(atlas, load, open_page):
    load([row(1), row(2, "failure")])
    app = open_page(atlas, "Corrupt_success", section="audit")
    assert "0 tasks marked" in page_text(app)
    next(box for box in app.text_input if box.label == "Task").input("2")
    press(app, "Mark as flawed")
    assert "1 task marked" in page_text(app)
    assert atlas.report("outcomes").success_rate[0] == 1
    press(app, "Count it again")
    assert "0 tasks marked" in page_text(app)


@pytest.mark.slow
def test_one_click_leaves_out_the_tasks_whose_key_breaks_the_policy(bundled_copy, open_page):
    airline = {"benchmark": "tau-bench", "suite": "airline"}
    tasks = bundled_copy.report("audit-tasks", **airline).query("finding == 'key_breaks_policy'")
    assert "A delay may be compensated only after" in tasks.set_index("task_id").detail["45"]
    assert not {"35", "36"} & set(tasks.task_id)  # their keys hold a refused hand-off, but pass without it
    app = open_page(bundled_copy, "Corrupt_success", section="audit", **airline)
    press(app, f"Leave out {len(tasks)} such tasks")
    assert set(bundled_copy.report("outcomes", **airline).tasks) == {50 - len(tasks)}
    assert bundled_copy.report("faults", **airline).task_runs.sum() == 0
    press(app, "Count them all again")
    assert bundled_copy.report("flawed").empty


@pytest.mark.slow
def test_the_download_button(bundled_copy, open_page, mirror, shared):
    source = next(source for source in public_sources() if source.name == "tau-bench/gpt-4o-airline")
    app = open_page(bundled_copy, "Runs", benchmark="tau-bench", model="gpt-4o")
    assert "200 runs" in page_text(app)
    next(button for button in app.button if button.label == "Download transcripts").click().run()
    assert "answered 404" in app.error[0].value and not app.exception
    original = gzip.decompress((shared / "runs" / f"{source.name}.json.gz").read_bytes())
    mirror.files[f"/{source.repository}/{source.commit}/{source.path}"] = original
    app = open_page(bundled_copy, "Runs", **link_query(app, "Open"))
    assert 'class="words"' not in page_html(app)
    press(app, "Download the transcript")
    assert 'class="words"' in page_html(app)


def test_whose_fault_a_failure_is_counts_as_no_finding(atlas, load, open_page):
    atlas.add_taxonomy(ROOT / "data/prompts/whose-fault.toml")
    load([judged(1, "failure", ["task"], ["task"], taxonomy="whose-fault", impact=None)])
    (run,) = atlas.runs(benchmark="b")
    text = page_text(open_page(atlas, "Runs", run=run.run_id))
    assert text.index("By judge:") < text.index("Not checked: no labeller") < text.index("Other labels")
    assert "Labels (judge)" in page_text(
        open_page(atlas, "Runs", benchmark="b", labeller="judge", taxonomy="whose-fault")
    )


def test_the_overview_links_to_every_slice_and_marks_the_one_on_show(bundled, open_page):
    index = re.search("<nav.*</nav>", page_html(open_page(bundled, model="gpt-4o", benchmark="tau-bench")))[0]
    links = [parse_qs(html.unescape(query)) for query in re.findall(r'href="\./\?([^"]+)"', index)]
    slices = bundled.sql("SELECT DISTINCT benchmark, suite, condition FROM runs").to_dict("records")
    selected = [[each for each in slices if all([each[k]] == v for k, v in query.items())] for query in links]
    assert all([each] in selected for each in slices)
    marked = re.findall(r'class="on-show"><a [^>]*>([^<]+)', index)
    assert marked == ["tau-bench", "airline", "retail", "selected-failures", "standard"]
