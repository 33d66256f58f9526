import gzip

import pytest

from atlas_core.records import Check
from tests.ingest.tables.conftest import log

HEAD = "benchmark,model,task_id,trial,step,labeller,taxonomy,code\n"
PLAIN = HEAD + "b,m,1,0,2,ann,agentatlas-poc,planning\nb,m,2,0,,ann,agentatlas-poc,none\n"


def said_by(atlas, labeller):
    return [
        ([x for x in run.labels if x.labeller == labeller], [c for c in run.checks if c.labeller == labeller])
        for run in atlas.runs()
    ]


def test_a_plain_table_labels_once_and_never_removes_what_may_be_a_persons(atlas, import_data):
    import_data([log(1), log(2), log(3)]), import_data(PLAIN)
    ([label], [check]), clean, unseen = said_by(atlas, "ann")
    assert (label.step, label.message, label.call, check.random_sample) == (2, 1, 1, False)
    assert (clean, unseen) == (([], [check]), ([], []))
    assert import_data(PLAIN).changes == {"unchanged": 2}
    summary = import_data(PLAIN.replace("planning", "none").replace("ann", "Ann"))
    assert said_by(atlas, "ann")[0] == ([label], [check])
    assert any("were kept" in note for _, note in summary.notes)
    for table in (PLAIN, PLAIN.replace("planning", "none")):
        import_data(table.replace("ann", "bot"), constant="kind=judge")
    assert said_by(atlas, "bot")[0][0] == []


def test_rows_that_cannot_be_placed_are_listed(atlas, import_data):
    import_data([log(1, agent="x"), log(1, agent="y"), log(2), log(4)])
    summary = import_data(PLAIN + "b,m,3,0,1,ann,agentatlas-poc,planning\nb,m,4,0,9,ann,agentatlas-poc,planning\n")
    heads = [line for line in summary.lines if line.startswith("Not")]
    assert heads == [f"Not applied, {why}: 1" for why in ("ambiguous", "matches no run", "no such step")]
    assert [len(checks) for _, checks in said_by(atlas, "ann")] == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",ann", ",Rules", "built-in labeller"),
        ("planning", "planing", "line 2: the taxonomy 'agentatlas-poc' has no code 'planing'"),
        ("agentatlas-poc", "mine", "--new-taxonomy mine"),
        ("0,2,ann", "0,0,ann", "steps count from 1"),
        ("2,ann", "2,", "line 2 names no labeller"),
    ],
)
def test_refusals_name_their_cause(empty, old, new, cause):
    assert cause in empty.tables.preview("t.csv", PLAIN.replace(old, new).encode()).refusal


def test_a_round_trip_loses_nothing(atlas, import_data, fresh, cli, tmp_path):
    codes, other, bare = ("planning", "tool_invocation"), fresh("other"), fresh("bare")
    whose = {"labeller": "ann", "taxonomy": "agentatlas-poc"}
    marks = [
        whose | {"code": "planning", "step": 3, "impact": "critical", "explanation": '=1+1, "é"\nmore'},
        whose | {"code": "planning", "explanation": "'=quoted"},
    ]
    checks = [
        {"random_sample": True, "chance": 1 / 3, "version": "2", "failed_steps": [1], "not_applicable": codes[1:]},
        {"failed": codes},
        {"failed": codes[:1], "stale": True},
        {"failed_steps": [2]},
    ]
    head = {"atlas_format": 1, "labellers": [{"name": "ann", "kind": "person", "aware": False, "version": "2"}]}
    runs = [log(n, checks=[whose | {"codes": codes} | c], labels=[] if n else marks) for n, c in enumerate(checks)]
    import_data([head, *runs]), import_data([log(n) for n in range(4)], into=other)
    path = tmp_path / "labels.csv"
    cli("export-labels", "-o", path, "--db", atlas.path)
    assert "\"'=1+1" in path.read_text(encoding="utf-8")
    assert atlas.import_runs(path).changes == {"unchanged": 4}
    other.import_runs(path), bare.import_runs(path, create_runs=True)
    assert said_by(atlas, "ann") == said_by(other, "ann") == said_by(bare, "ann")
    assert atlas.tables.labels().equals(other.tables.labels())
    assert [(run.run_id, len(run.steps)) for run in bare.runs()] == [(run.run_id, 3) for run in atlas.runs()]
    import_data([log(n) for n in range(4)], into=bare)
    assert [(r.run_id, r.labels, r.checks) for r in bare.runs()] == [
        (r.run_id, r.labels, r.checks) for r in other.runs()
    ]


def test_a_sample_counts_only_the_rows_that_were_filled_in(atlas, import_data, tmp_path):
    import_data([log(n) for n in range(8)])
    sample = atlas.tables.sample(4, seed=1, labeller="ann")
    assert sample.equals(atlas.tables.sample(4, seed=1, labeller="ann"))
    atlas.tables.save(sample.assign(code=["none", "Planning", "", ""]), tmp_path / "filled.parquet")
    atlas.import_runs(tmp_path / "filled.parquet")
    assert [(c.random_sample, c.chance) for _, checks in said_by(atlas, "ann") for c in checks] == [(True, 2 / 8)] * 2


def test_a_foreign_layout_creates_runs_that_claim_nothing(atlas, import_data, fresh, tmp_path):
    table = "run,at,ann,bot\nq:1:0,4,-1,\nq:1:0,1,1,-1\nq:1:1,1,1,1\n"
    options = {
        "split": "run={set}:{query}:{sample}",
        "column": ["task_id={set}/{query}", "trial=sample", "message=at"],
        "wide": "labeller=*",
        "value": {"code:1": "none", "code:-1": "bad"},
        "new_taxonomy": "mine",
    }
    assert "matches no run" in import_data(table, **options).refused[0][1]
    assert import_data(table, create_runs=True, **options).added == 2
    assert import_data(table, create_runs=True, **options).changes == {"unchanged": 2}
    run = next(atlas.runs())
    assert (run.task_id, run.outcome, run.score) == ("q/1", "unscored", None)
    assert [(s.message, s.decision, s.outcome) for s in run.steps] == [(n, "unknown", "unknown") for n in (1, 4)]
    assert [(x.labeller, x.step) for x in run.labels] == [("ann", 2), ("bot", 1)]
    assert run.checks[1] == Check("bot", "mine", ("bad",), failed_steps=(2,))
    atlas.export(tmp_path / "runs.jsonl")
    assert fresh("copy").import_runs(tmp_path / "runs.jsonl").added == 2


@pytest.mark.slow
def test_agentprocessbench_gives_its_published_agreement(atlas, import_data, shared):
    best = "Gemini-3-Flash-Preview-Thinking"
    with gzip.open(shared / "gold/agentprocessbench/step_labels.csv.gz", "rt") as lines:
        table = "".join(line for line in lines if line.split(",")[3] in ("labeller", "human", best))
    import_data(
        table,
        create_runs=True,
        new_taxonomy="step-quality",
        split="run={source}:{query}:{sample}",
        column=["task_id={source}:{query}", "trial=sample", "message=step"],
        value=["code:1=none", "code:0=neutral", "code:-1=harmful"],
    )
    found = atlas.report("divergence", taxonomy="step-quality", a="human", b=best).iloc[0]
    assert (found.n, found.tasks, round(1 - found.divergence, 3), round(found.kappa, 3)) == (8500, 200, 0.817, 0.619)


def test_a_judges_control_decisions_go_into_a_database_that_has_had_no_judge(atlas, import_data):
    import_data([log(1)])
    assert import_data(HEAD + "b,m,1,0,1,bot,control-decisions,ACT\n", constant="kind=judge").refused == []
    assert [label.code for label in said_by(atlas, "bot")[0][0]] == ["ACT"]
