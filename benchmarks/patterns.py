"""Times the import of runs whose text is one long repeat, at two sizes: `python -m benchmarks.patterns`."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from atlas_core import Atlas

# Each gives a run's commands and their results.
CASES: dict[str, Callable[[int], list[tuple[str, str]]]] = {
    "Ten results of 8,000 digits": lambda scale: [("python run.py", "7" * 8000 * scale)] * 10,
    'One 50 KB command of `\\"`': lambda scale: [("echo " + '\\"' * 25_000 * scale, "")],
}


def import_seconds(atlas: Atlas, path: Path, steps: list[tuple[str, str]]) -> float:
    messages: list[dict[str, object]] = [{"role": "user", "content": "Fix the bug."}]
    for command, result in steps:
        messages.append({"role": "assistant", "tool_calls": [{"name": "bash", "arguments": {"command": command}}]})
        messages.append({"role": "tool", "content": result})
    run = {"benchmark": "b", "model": "m", "task_id": path.stem, "outcome": "failure", "messages": messages}
    path.write_text(json.dumps(run) + "\n", encoding="utf-8")
    start = time.perf_counter()
    if atlas.import_runs(path).added != 1:
        raise SystemExit(f"{path.name} was not imported.")
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        atlas = Atlas(folder / "atlas.duckdb")
        import_seconds(atlas, folder / "first.jsonl", [("ls", "")])  # creates the database, and loads the rules
        print("| Import | At that size | At ten times the size |\n| --- | --- | --- |")
        for n, (case, steps) in enumerate(CASES.items()):
            seconds = [import_seconds(atlas, folder / f"{n}-{scale}.jsonl", steps(scale)) for scale in (1, 10)]
            print(f"| {case} | {seconds[0]:.2f} s | {seconds[1]:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
