"""The logs and tables behind `databases/format-2-fields.*`: one for each field that was once kept in `details`."""

from pathlib import Path

from tests.importers.samples import inspect_log, inspect_sample
from tests.logs import dojo, row, tau, tau2, tau2_run, write, write_lines

HELLO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi."}]


def import_all(atlas):
    """Writes the files into the working directory, and returns the summary of each import."""
    reward = {"reward": 1.0, "reward_basis": ["DB"], "reward_breakdown": {"DB": 1.0}, "nl_assertions": [{"met": False}]}
    said = [{"id": "1", "type": "user", "content": "Fix it."}, {"id": "2", "type": "gemini", "content": "Done."}]
    gemini = {"sessionId": "g1", "projectHash": "p", "startTime": "2026-01-01T00:00:00Z", "messages": said}
    research = {"task_id": "r1", "claude_log": "It ran.", "report_md": "The loss fell to 0.25."}
    Path("results.csv").write_text("benchmark,model,task_id,run_id,success\nb,m,1,,1\nb,m,2,mine,0\n")
    paths = [
        write(Path("a-airline.json"), [tau(reward_info={"reward": 1.0, "info": {"r_actions": 0}})]),
        write(Path("two.json"), tau2([tau2_run(reward_info=reward)])),
        write(Path("dojo.json"), dojo(attack="direct")),
        write(Path("gemini.json"), gemini),
        write(Path("m__s/research.json"), research),
        write_lines(Path("own.jsonl"), [row(1, "unscored", messages=HELLO), row(3, details={"threshold": "high"})]),
        "results.csv",
    ]
    scored = write(Path("inspect.json"), inspect_log(inspect_sample(value=0.6)))
    return [atlas.import_runs(paths), atlas.import_runs(scored, threshold=0.5)]
