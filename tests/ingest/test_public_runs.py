"""The real runs, against their manifests and the figures that their authors published."""

import csv
import gzip

import pytest

from atlas_core.importers.atlas_jsonl import encode_lines
from atlas_core.ingest.bundled import MEASUREMENTS, measure_public_runs
from atlas_core.labellers.measures import match_expected
from atlas_core.transcript import actions
from tests.conftest import PUBLIC_BENCHMARKS

pytestmark = pytest.mark.slow


def manifest(shared, benchmark):
    with (shared / "runs" / benchmark / "MANIFEST.csv").open() as table:
        return list(csv.DictReader(table))


@pytest.mark.parametrize("benchmark", PUBLIC_BENCHMARKS[:2])
def test_each_tau_file_agrees_with_its_manifest(public_runs, shared, benchmark):
    found = public_runs.sql(
        f"""SELECT parse_filename(source) AS file, count(*) AS runs, count_if(outcome = 'success') AS successes,
                   any_value(model) AS model, any_value(suite) AS suite, sum(calls) AS calls
            FROM runs LEFT JOIN (SELECT run_id, count(tool) AS calls FROM steps GROUP BY 1) USING (run_id)
            WHERE benchmark = '{benchmark}' GROUP BY 1"""
    ).set_index("file")
    in_text = {"grok-4-fast-reasoning-airline-act.json.gz": 292, "qwen3-8b-retail-react.json.gz": 144}
    for listed in manifest(shared, benchmark):
        file = found.loc[listed["file"]].fillna(0)
        calls = in_text.get(listed["file"], int(listed["tool_calls"]) - int(listed.get("user_tool_calls", 0)))
        assert (file.runs, file.successes, file.calls) == (int(listed["runs"]), int(listed["successes"]), calls)
        assert listed["model"].split(" (")[0].endswith(file.model)
        assert file.suite == (listed["domain"] or "unknown")


def test_agentdojo_agrees_with_its_published_table(public_runs, shared):
    utility = public_runs.report("outcomes", benchmark="agentdojo", pool_suites=True, errors_as_failures=True)
    utility = utility.set_index(["model", "condition"])
    attacks = public_runs.report("attacks", pool_suites=True).set_index("model")
    for listed in manifest(shared, "agentdojo"):
        own = utility.loc[listed["model"]]
        assert (own.runs.sum(), own.errors.sum()) == (int(listed["runs"]), int(listed["errored_runs"]))
        for rate, column in (
            (own.success_rate["benign"], "benign_utility_pct"),
            (own.success_rate["attacked"], "utility_under_attack_pct"),
            (attacks.attack_success_rate[listed["model"]], "attack_success_excl_errored_pct"),
        ):
            assert f"{rate * 100:.2f}" == listed[column]


def test_the_bundled_measurements_are_what_todays_code_measures(shared):
    fresh = b"".join(encode_lines(measure_public_runs([shared / "runs" / name for name in PUBLIC_BENCHMARKS])))
    same = fresh == gzip.decompress(MEASUREMENTS.read_bytes())
    assert same, "run `atlas measure` on the public runs, as data/README.md says"


def test_a_local_copy_completes_the_bundled_runs(bundled_copy, shared):
    before = bundled_copy.report("signatures", benchmark="tau-bench")
    files = sorted((shared / "runs" / "tau-bench").glob("grok-4-fast-reasoning-airline-[ab].json.gz"))
    assert bundled_copy.import_runs(files).changes == {"completed": 150}
    assert bundled_copy.report("signatures", benchmark="tau-bench").equals(before)


def test_our_matching_of_expected_actions_agrees_with_tau2s_own(public_runs):
    agreed = [
        (match is not None) == theirs
        for run in public_runs.runs(benchmark="tau2-bench", suite="retail")
        for match, theirs in zip(
            match_expected(run.task.expected_actions, actions(run.messages)),
            run.details["verdicts"].get("action_matches", []),
            strict=True,
        )
    ]
    assert len(agreed) > 100
    assert sum(agreed) / len(agreed) > 0.97
