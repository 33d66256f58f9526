"""Research runs that are plain folders, and the folders that must not be taken for one."""

import json
import shutil
from pathlib import Path

import pytest

from atlas_core.errors import InputError
from atlas_core.importers.research.artifacts import DiskArtifacts, Unreadable, open_artifacts
from atlas_core.ingest.finding import find_inputs
from atlas_core.ingest.pipeline import read_runs
from atlas_core.labellers import labelled

REPORT = "# Soaking\n\nSoaked seeds sprouted in 81.6% of pots. " + "They were watered daily. " * 15
WORK = {"run.py": "print(1)", "results/scores.json": '{"sprouted": 0.73}'}
PLAIN = WORK | {"report.md": REPORT}
PLANS = {"idea.md": "", "proposal.md": "", "related_work.md": "", "task.md": "Sow."}
MLR = PLANS | {"results/paper.md": REPORT}
AIDER = "# aider chat started at 2024-01-01\n\n#### Sow.\n\nI sowed.\n"
CLAUDE = [
    {"role": "user", "content": "Sow in /home/ann"},
    {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "small-1",
        "stop_reason": "tool_use",
        "content": [{"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "ls"}}],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "run.py"}]},
    {"role": "system", "cost_usd": 0.5, "duration_ms": 2000, "duration_api_ms": 1000, "result": "Done"},
]
CHAT = json.dumps({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]})
REAL = Path(__file__).parents[4] / "shared" / "runs" / "research"


def made(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def run_folders(path, format_name=None):
    return [each.path.name for each in find_inputs([path], None, format_name) if each.is_run_folder]


def test_a_folder_without_a_log_is_a_run_whose_numbers_are_checked(atlas, tmp_path):
    folder = made(tmp_path / "all" / "soak", PLAIN | {"review.json": '{"note": "81.6"}', "results/bad.json": "{"})
    summary = atlas.import_runs(folder.parent, agent="gardener")
    assert (summary.added, summary.refused, summary.skipped) == (1, [], [])
    assert "reviews and scores are withheld from judges: review.json" in summary.noted_files
    ((run_id, linked),) = atlas.research.folders().items()
    run = atlas.run(run_id)
    assert (linked, run.task_id, run.agent, run.messages, run.research.report) == (
        folder,
        "soak",
        "gardener",
        (),
        REPORT,
    )
    assert [label.rule for label in run.labels] == ["untraced_number"]
    assert {check.labeller for check in run.checks} == {"hints"}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_and_its_fuller_folder_are_one_run(atlas, tmp_path, kind):
    log = json.dumps(CLAUDE)
    made(tmp_path / "cut" / "end2end_big-2" / "soak", MLR | {"claude_output.json": log.replace("/ann", "/anon")})
    atlas.import_runs(shutil.make_archive(tmp_path / "runs", kind, tmp_path / "cut"))
    ((run_id, linked),) = atlas.research.folders().items()
    assert open_artifacts(linked).text("task.md") == "Sow."
    whole = made(tmp_path / "end2end_big-2" / "soak", MLR | {"claude_output.json": log, "code/run.py": ""})
    assert (atlas.import_runs(whole).added, atlas.research.folders()) == (0, {run_id: whole})
    run = atlas.run(run_id)
    assert (run.benchmark, run.model, run.agent) == ("mlr-bench", "big-2 + small-1", "mlr-agent + claude-code")
    assert (len(run.steps), run.cost, run.task.instruction) == (1, 0.5, "Sow.")


def test_an_upload_is_linked_by_naming_its_archive(atlas, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "soak", "zip", made(tmp_path / "x", PLAIN)))
    summary = atlas.import_uploads([(archive.name, archive.read_bytes())])
    assert any("atlas artifacts" in note for note in summary.noted_files) and not atlas.research.folders()
    assert list(atlas.sql("FROM runs").task_id) == ["soak"]
    (linked,) = atlas.research.link(archive).values()
    assert open_artifacts(linked).text("run.py") == "print(1)"


@pytest.mark.parametrize("layout", ["{agent}/{task}", "{agent}/{task}/*"])
def test_layout_names_a_folder(atlas, tmp_path, layout):
    atlas.import_runs(made(tmp_path / "gardener" / "soak", PLAIN), layout=layout)
    assert atlas.sql("SELECT agent, task_id FROM runs").to_numpy().tolist() == [["gardener", "soak"]]


def test_a_log_of_prose_is_one_step_and_a_scored_record_gives_the_names(tmp_path):
    record = {"task_id": "T1", "agent_name": "Green Claw", "model": "", "score": {"total": 12}}
    files = {"data.json": json.dumps(record), "output.json": '["I sow.", "Done."]', "workspace/INSTRUCTIONS.md": "Sow."}
    (run,) = read_runs([made(tmp_path / "T1_0101", files | {"workspace/report/report.md": REPORT})])
    assert (run.task_id, run.agent, run.model[:7], run.score) == ("T1", "green-claw", "unknown", None)
    assert [(m.role, m.content) for m in run.messages] == [("assistant", "I sow.\nDone.")]
    assert run.research.log_unsplit and not run.calls_recorded
    run = labelled(run)
    assert (len(run.steps), run.measures, {check.labeller for check in run.checks}) == (1, None, {"hints"})
    assert run.steps[0].decision == "unknown"


def test_latex_is_preferred_to_its_pdf_and_read_with_its_parts(tmp_path):
    files = {"latex/main.tex": "A\n\\input{end}\n\\input{../../x}", "latex/end.tex": "B", "report.pdf": "%PDF-"}
    made(tmp_path, {"x.tex": "outside"})
    (run,) = read_runs([made(tmp_path / "soak", files | {"run.py": "", "loss.png": ""})])
    assert run.research.report == "A\nB\n\\input{../../x}"


def test_a_damaged_report_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"paper\.pdf, cannot be read: it is a damaged"):
        list(read_runs([made(tmp_path, {"paper.pdf": "%PDF-1.7 x", "run.py": "", "loss.png": ""})]))


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "", "run.py": "", "results/a.json": "{}"},
        {"report.md": "", "notes.txt": ""},
        PLAIN | {"LICENSE": ""},
        PLAIN | {"Documents/cv.txt": ""},
        {"report.pdf": "", "thesis/run.py": "", "thesis/loss.png": ""},
        PLAIN | {"logs/a.json": CHAT},
        PLAIN | {"logs/a.eval": ""},
        PLAIN | {"graded.json": '{"resolved_ids": []}'},
        PLAIN | {"results.csv": "task_id,success\n1,1\n"},
        PLAIN | {"results.csv": "Model,Task,Resolved\nm,1,1\n"},
        PLAIN | {"transcript.jsonl": f"{CHAT}\n{CHAT}"},
        {"experiment.py": "", "run_0/final_info.json": "{}", "latex/template.tex": ""},
        {"classification_report.md": "", "run.py": "", "loss.png": ""},
    ],
)
def test_other_folders_are_no_runs(tmp_path, files):
    assert run_folders(made(tmp_path, files)) == []


@pytest.mark.parametrize(
    ("files", "report", "log", "agent"),
    [
        (WORK | {"experiment_report.md": REPORT}, "experiment_report.md", "", "default"),
        (WORK | {"docs/paper.md": REPORT}, "docs/paper.md", "", "default"),
        (PLAIN | {"table.csv": "model,task,accuracy\nm,a,0.5\n"}, "report.md", "", "default"),
        (PLAIN | {"messages.json": CHAT}, "report.md", "messages.json", "default"),
        (PLAIN | {".aider.chat.history.md": AIDER}, "report.md", ".aider.chat.history.md", "aider"),
        (MLR | {"goose_log.log": "I sow."}, "results/paper.md", "goose_log.log", "mlr-agent + goose"),
        (PLANS | {"claude_code/results/paper.md": REPORT}, "claude_code/results/paper.md", "", "mlr-agent"),
        ({"experiment.py": "", "a_aider.txt": AIDER}, "", "a_aider.txt", "ai-scientist-v1"),
        (
            {"idea.md": "", "bfts_config.yaml": "", "latex/template.tex": "A"},
            "latex/template.tex",
            "",
            "ai-scientist-v2",
        ),
        ({"data.json": '{"agent": "claw"}', "files.json": "[]", "output.json": "[]"}, "", "output.json", "claw"),
    ],
)
def test_variants_of_the_layouts(tmp_path, files, report, log, agent):
    (run,) = read_runs([made(tmp_path / "soak", files)])
    assert (run.research.report_file, run.research.log_file, run.agent) == (report, log, agent)
    assert run.research.log_unsplit == log.endswith(".log")


def test_two_systems_that_wrote_no_report_on_a_task_are_two_runs(atlas, tmp_path):
    for system in ("a", "bb"):
        made(tmp_path / "all" / system / "soak", PLANS | {"claude_code/run.py": system})
    assert atlas.import_runs(tmp_path / "all").added == 2


def test_a_skipped_report_leads_to_the_format_that_takes_it(atlas, tmp_path):
    folder = made(tmp_path / "soak", WORK | {"findings.md": REPORT})
    assert "findings.md is a research agent's report" in atlas.import_runs(folder).skipped_report_text
    assert atlas.import_runs(folder, format="research-folder").added == 1


def test_a_summary_above_runs_is_no_run(tmp_path):
    made(tmp_path, PLAIN | {f"{task}/{name}": text for task in "ab" for name, text in PLAIN.items()})
    assert run_folders(tmp_path) == ["a", "b"]


def test_a_format_decides_either_way(tmp_path):
    assert run_folders(made(tmp_path / "a", PLAIN | {"LICENSE": ""}), "research-folder") == ["a"]
    assert run_folders(made(tmp_path / "b", PLAIN), "table") == []


def test_a_link_is_no_report(tmp_path):
    folder = made(tmp_path / "soak", {"run.py": "", "loss.png": ""})
    (folder / "report.md").symlink_to(made(tmp_path, {"private.md": "x"}) / "private.md")
    assert run_folders(folder) == []


def test_reviews_are_withheld_and_the_runs_own_work_is_not(tmp_path):
    reviews = ["review.txt", "results/review_hallucination_m.json", "reviews/a.csv", "_score.json", "checklist.json"]
    reviews += ["ReviewerComments.md", "critique.txt"]
    own = ["review.py", "literature_review.md", "data/reviews.json", "results/score.json", "preview.txt", "run.json"]
    made(tmp_path, dict.fromkeys(reviews + own, '{"score": 1}') | {"data.json": '{"run_id": "r", "score": 1}'})
    made(tmp_path, {"evaluation.json": '{"Clarity": 3, "Novelty": 2, "Soundness": 1}'})
    artifacts = DiskArtifacts(tmp_path)
    assert (set(artifacts.entries), set(artifacts.reviews)) == (set(own), {*reviews, "data.json", "evaluation.json"})
    for read in (artifacts.text, artifacts.raw):
        with pytest.raises(Unreadable):
            read("review.txt")


@pytest.mark.slow
@pytest.mark.skipif(not REAL.is_dir(), reason="needs the real research runs")
def test_the_real_archives(atlas):
    summary = atlas.import_runs(sorted(REAL.glob("*.tar.gz")))
    assert (summary.added, summary.refused, summary.skipped, len(atlas.research.folders())) == (32, [], [], 32)
    assert len(atlas.sql("SELECT DISTINCT model, agent FROM runs")) == 10
