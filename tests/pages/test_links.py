"""A link carries the whole view, a cell lists what it counted, and a run opens at the finding that was counted."""

import html
import json
import re
from urllib.parse import parse_qs

import pytest

from atlas_core.request import GATE_FACTORS
from tests.logs import row, tau
from tests.pages.app import link_query, page_html
from tests.pages.cells import FIGURES, seeded_view

OUTCOMES = {"failed": {"failure"}, "successful": {"success"}}


def listed(atlas, figure, options, cell):
    if figure == "confusion":
        return atlas.browse.disagreements(10**6, answers=(cell.pick["a"], cell.pick["b"]), **options)
    in_slice, narrowing = atlas.browse.cell_selection(cell.pick, options.get("pool_suites"))
    options = options | in_slice | {"measure": None}
    return atlas.browse.runs(10**6, narrowing=narrowing, **options)


def check_counted_labels(atlas, options, pick, runs):
    """Each run's label is of the cell's column, impact and labeller."""
    for run in runs.itertuples():
        category = next(c for c in atlas.browse.taxonomies()[run.taxonomy].categories if c.code == run.code)
        if "code" in pick:
            assert category.groups.get(options.get("level"), run.code) == pick["code"]
            assert run.labeller == pick["labeller"] == options.get("labeller", [run.labeller])[0]
            assert "impact" not in options or run.impact in options["impact"]
            assert run.outcome in OUTCOMES.get(options.get("among"), {"success", "failure", "unscored"})
        else:
            factors = [pick["finding"]] if pick["finding"] in GATE_FACTORS else options.get("factor", GATE_FACTORS)
            assert category.groups["metric"] in factors and run.outcome == "success"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
@pytest.mark.parametrize("figure", FIGURES)
def test_a_cell_lists_as_many_runs_as_it_counts(bundled, figure, seed):
    with bundled.read_session():
        options, cells, rng = seeded_view(bundled, figure, seed)
        rng.shuffle(cells)
        filled, empty = [cell for cell in cells if cell.count], [cell for cell in cells if not cell.count]
        for cell in filled[: 5 if seed else 2] + empty[:1]:
            runs = listed(bundled, figure, options, cell)
            assert len(runs.drop_duplicates(["run_id", "step"])) == len(runs) == cell.count, (options, cell)
            if "mode" in cell.pick:
                assert set(runs.failure_mode) == {cell.pick["mode"]}
            elif figure not in ("confusion", "grid", "audit") and cell.pick.get("code") != "no_cause_found":
                check_counted_labels(bundled, options, cell.pick, runs.head(3))


def test_one_of_the_pooled_suites_keeps_the_tasks_that_the_pool_shares(atlas, load, open_page):
    """`a` and `b` share a task of suite x, but the pool also has `c`, which ran only suite y."""
    both = [row(1, model=model, suite="x", variant="p") for model in "ab"]
    load([*both, row(1, model="a", suite="x", variant="q"), row(1, model="a", suite="y"), row(1, model="b", suite="y")])
    load([row(1, model="c", suite="y")], "c.jsonl")
    cell = {"benchmark": "b", "suite": "x", "system": "a", "task_id": "1"}
    query = {"all": "1", "pool_suites": "1", "cell": json.dumps(cell)}
    assert ">2 runs<" in page_html(open_page(atlas, "Runs", **query))
    assert "Open" not in page_html(open_page(atlas, "Runs", shared_tasks="1", **query))


def test_a_link_holds_the_default_filters_and_no_reviewer(two_models, open_page):
    app = open_page(two_models, "Search", q="Café  vouchers", page="2", reviewer="ann", errors_as_failures="1")
    query = link_query(app, "Step\u00a02")
    assert (query["benchmark"], query["errors_as_failures"]) == (["tau-bench"], ["1"])
    assert "benchmark" in query["unchosen"] and "reviewer=" not in page_html(app)
    back = re.search(r'href="Search\?([^"]+)">← Back to the list', page_html(open_page(two_models, "Runs", **query)))
    back = parse_qs(html.unescape(back[1]))
    assert (back["q"], back["page"], back["benchmark"]) == (["Café  vouchers"], ["2"], ["tau-bench"])


@pytest.mark.parametrize("back", [[], "https://example.org/Runs?a=b", "javascript:alert(1)"])
def test_a_run_that_names_no_list_of_ours_leads_back_to_the_one_in_its_address(two_models, open_page, back):
    app = open_page(two_models, "Runs", run="bare", model=["big", "m"], page="2", back=back)
    assert link_query(app, "← Back to the list") == {"model": ["big", "m"], "page": ["2"]}


def test_a_filter_is_unchosen_until_the_user_changes_it(bundled_copy, open_page, tmp_path):
    (log := tmp_path / "r.json").write_text(json.dumps([tau(task) for task in range(2)]))
    bundled_copy.import_runs(log, model="m", collection="mine")
    app = open_page(bundled_copy, "Runs")
    app.multiselect("filter.model").select("m").run()
    query = link_query(app, "Open")
    assert query["collection"] == ["mine"] and "collection" in query["unchosen"] and "model" not in query["unchosen"]
    app.multiselect("filter.collection").select("public-runs").run()
    assert "collection" not in link_query(app, "Open")["unchosen"]


def test_a_run_opens_at_the_first_step_of_the_chosen_impact(atlas, load, open_page):
    def label(step, impact):
        return {"labeller": "j", "taxonomy": "agentatlas-poc", "code": "planning", "impact": impact, "message": step}

    messages = [{"role": "user", "content": "Hi"}, *({"role": "assistant", "content": f"{n}"} for n in range(4))]
    check = {"labeller": "j", "taxonomy": "agentatlas-poc", "codes": ["planning"]}
    load([row(1, messages=messages, checks=[check], labels=[label(1, "benign"), label(3, "critical")])])
    for impact, step in (([], 1), (["critical", "partial"], 3)):
        app = open_page(atlas, "Runs", labeller="j", impact=impact, cell=json.dumps({"code": "planning"}))
        shown = page_html(open_page(atlas, "Runs", **link_query(app, "Open")))
        assert f'id="step-{step}" class="turn step flagged"' in shown
        assert f'data-viewer="step" data-step="{step}"' in shown


def test_systems_chosen_for_one_figure_by_an_old_link_hold_for_the_page(two_models, open_page):
    app = open_page(two_models, **{"overview.system": "small"})
    assert link_query(app, "small")["system"] == ["small"] and ">big<" not in page_html(app)
