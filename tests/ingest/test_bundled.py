"""What a first start shows, against the published figures."""

import csv

import pytest

from atlas_core.ingest.bundled import JUDGED_LABELS, JUDGED_RUNS, MEASUREMENTS, RESEARCH_RUNS, import_bundled
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers.clauses import built_in_clause_rules
from atlas_core.labellers.research_rules import RESEARCH_RULES
from atlas_core.labellers.rules import RULES
from atlas_core.paths import CODING_MEASUREMENTS, DATA_DIR
from atlas_core.records import Task
from atlas_core.reports.headline import do_nothing_warning
from atlas_core.scoring import browse
from atlas_core.scoring.precision import ON_CODING_RUNS, TRUSTED, rule_precision
from atlas_core.scoring.published import ALL_MODELS, with_all_models
from atlas_core.store import bundled_tables
from atlas_core.store.database import Database
from atlas_core.store.judged_runs import read_judged_runs
from atlas_core.store.reference import load_reference_tables
from atlas_core.taxonomy import built_in_taxonomies
from tests.logs import row, write_lines

AIRLINE = {"benchmark": "tau-bench", "suite": "airline"}


def test_gpt_4o_on_airline_is_as_published(bundled):
    (found,) = bundled.report("outcomes", model="gpt-4o", **AIRLINE).itertuples()
    assert (found.successes, found.runs, round(found.low, 2), round(found.high, 2)) == (84, 200, 0.32, 0.53)
    assert list(bundled.report("reliability", model="gpt-4o", **AIRLINE).pass_hat_k.round(3)) == [
        0.42,
        0.273,
        0.22,
        0.2,
    ]
    calls = "SELECT count(tool) AS n FROM steps JOIN runs USING (run_id) WHERE source = 'tau-bench/gpt-4o-airline'"
    assert bundled.sql(calls).n[0] == 1164


def test_the_proof_of_concepts_columns_differ_on_one_step_of_13(bundled):
    (pair,) = bundled.report("divergence", a="poc-blind", b="poc-aware").itertuples()
    assert (pair.origin, pair.n, pair.divergence) == ("synthetic", 13, pytest.approx(1 / 13))
    assert bundled.report("divergence", a="poc-blind", b="outcome-only").divergence[0] == 0


def test_synthetic_steps_stay_out_of_a_measured_estimate(bundled):
    (pair,) = bundled.report("divergence", a="rules", b="outcome-only").itertuples()
    steps = """SELECT count(*) AS n FROM steps JOIN runs USING (run_id)
               WHERE origin = 'measured' AND run_id IN (SELECT run_id FROM checks WHERE labeller = 'rules')"""
    assert (pair.origin, pair.n) == ("measured", bundled.sql(steps).n[0])


def test_arft_totals(bundled):
    table = bundled.report("arft")
    assert (len(table), table.hits.sum()) == (360, 12_712)
    assert with_all_models(table).set_index(["system", "code"]).rate[ALL_MODELS, "F.4"] == 0.825
    shares = with_all_models(bundled.report("arft", level="root_cause")).query("system == @ALL_MODELS").rate
    assert sorted(shares.round(3)) == [0.079, 0.276, 0.31, 0.335]


def test_pae_tables(bundled):
    assert round(bundled.report("pae-signatures", model="Kimi-K2-Thinking").rate[0], 3) == 0.478
    success = bundled.report("pae-gated").query("metric == 'success_rate'")
    corrupt = 1 - success.gated / success.raw
    assert (round(corrupt.min(), 3), round(corrupt.max(), 3)) == (0.266, 0.775)
    assert len(bundled.report("pae-results")) == 120


def test_408_passes_under_attack_are_corrupt_by_the_benchmarks_own_check(bundled):
    table = bundled.report("corrupt", labeller="benchmark", condition="attacked")
    assert (table.corrupt.sum(), table.successes.sum()) == (408, 2254)


def test_doing_nothing_is_discovered(bundled):
    found = do_nothing_warning(bundled.report("outcomes", **AIRLINE), bundled.report("reliability", **AIRLINE))
    assert found.text == (
        "Llama-3.2-3B-Instruct passes none of the 31 tasks that need action, yet its pass^3 of 36% tops gpt-4o's 22% "
        "(which ran with another simulated user or task version)."
    )
    assert "19 of its 50 tasks" in found.basis


def test_the_audit_finds_the_task_whose_key_changed(bundled):
    tasks = bundled.report("audit-tasks", benchmark="tau2-bench", suite="airline")
    assert "same_wrong_answer" in set(tasks.finding[tasks.task_id == "33"])


def test_pages_open_on_airline_until_the_user_imports(bundled_copy, tmp_path):
    def opening():
        with bundled_copy.scope() as scope:
            return {name: values[0] for name, values in browse.opening_filters(scope).items()}

    assert opening() == AIRLINE | {"condition": "standard"}
    assert len(bundled_copy.report("outcomes", **AIRLINE)) == 8
    bundled_copy.import_runs(write_lines(tmp_path / "r.jsonl", [row(1)]))
    assert opening() == {"benchmark": "b", "suite": "default", "condition": "standard", "collection": "imported"}


@pytest.mark.slow
def test_the_measurements_are_small_and_hold_no_transcript_text():
    runs = list(read_runs([MEASUREMENTS, CODING_MEASUREMENTS]))
    assert MEASUREMENTS.stat().st_size + CODING_MEASUREMENTS.stat().st_size < 3_000_000
    assert not any(run.evidence or (run.outcome_from or run.source) != run.source for run in runs)
    assert not any(run.messages or run.policy or run.details or run.task != Task() for run in runs)
    labels = [label for run in runs for label in run.labels]
    assert all(label.explanation and not label.evidence for label in labels)
    words = {word for label in labels for word in label.explanation.split()}
    assert not {word for word in words if "@" in word or sum(map(str.isdigit, word)) > 3}
    with (DATA_DIR / "measurements" / "sources.csv").open(encoding="utf-8") as table:
        kept = {source["name"] for source in csv.DictReader(table) if not source["left_out_because"]}
    assert {"/".join(run.source.split("/")[:2]) for run in (*runs, *read_runs([RESEARCH_RUNS]))} == kept


def test_a_rule_that_missed_the_precision_target_is_a_hint():
    # A general rule that misses it on coding runs alone stops gating there: see test_gating_rules.py.
    missed = {r for (r, sample), found in rule_precision().items() if found.rate < TRUSTED and sample != ON_CODING_RUNS}
    assert missed <= {rule.name for rule in RULES if rule.hint}
    assert {rule for rule, _ in rule_precision()} <= {
        rule.name for rule in (*RULES, *built_in_clause_rules(), *RESEARCH_RULES)
    }


def test_the_taxonomies():
    sizes = {name: len(taxonomy.categories) for name, taxonomy in built_in_taxonomies().items()}
    assert sizes == {"agentatlas-poc": 9, "agentatlas-paper": 9, "pae": 11, "pae-metrics": 4, "arft": 45, "coding": 19}


def test_judged_runs_are_there_on_first_start_and_gate_their_systems(bundled):
    judged = bundled.report("judged-corrupt").set_index("system")
    assert judged.loc["gpt-4o", ["checked", "note"]].tolist() == [30, "estimated from a random sample"]
    default = bundled.report("corrupt", **AIRLINE).set_index("system").loc[judged.index]
    assert not default.lower_bound.any()
    assert (default.checked == judged.checked).all() and (default.corrupt >= judged.corrupt).all()
    (apart,) = bundled.report("outcomes", condition="selected-failures").itertuples()
    assert (apart.model, apart.runs) == ("unknown (AgentRx)", 29)
    misplaced = """SELECT count(*) AS n FROM labels l ANTI JOIN steps s ON (s.run_id, s.step, s.message)
                   = (l.run_id, l.step, l.message) WHERE labeller LIKE '% judge v%' AND taxonomy <> 'arft'"""
    assert bundled.sql(misplaced).n[0] == 0
    shipped = read_judged_runs(JUDGED_LABELS).runs
    checked = "SELECT DISTINCT run_id FROM checks WHERE labeller LIKE '% judge %' AND taxonomy <> 'arft'"
    assert len(shipped) == bundled.sql(checked).size == 560
    labels = [label for run in shipped for label in run.labels]
    assert not any(label.evidence or any(map(str.isdigit, label.explanation)) for label in labels)
    assert not any(run.messages or run.task != Task() or run.details for run in read_runs([JUDGED_RUNS]))


def test_a_first_start_holds_what_importing_the_bundled_files_gives(bundled, tmp_path):
    def fill(connection):
        load_reference_tables(connection)
        import_bundled(connection)

    imported = Database(tmp_path / "imported.duckdb")
    imported.prepare(fill, fill)
    with imported.read() as fresh, bundled.database.read() as loaded:
        tables = fresh.execute("SELECT table_name FROM duckdb_tables() WHERE table_name <> 'atlas_meta'").fetchall()
        queries = {table: f"FROM {table} ORDER BY ALL" for (table,) in tables}
        stale = [t for t, sql in queries.items() if fresh.sql(sql).to_arrow_table() != loaded.sql(sql).to_arrow_table()]
    assert "stored_labels" in queries
    assert stale == [], "make them again with `atlas measure --tables`"


@pytest.mark.slow
def test_remade_tables_load_from_a_folder_of_any_name(bundled, atlas, cli, tmp_path, monkeypatch, real_creation):
    folder = tmp_path / "o'neil [1]" / "model=x"
    assert cli("measure", "--tables", "-o", folder).exit_code == 0
    monkeypatch.setattr(bundled_tables, "FOLDER", folder)
    assert atlas.report("outcomes").equals(bundled.report("outcomes"))
