"""Inputs that grow in one direction. Each function writes one of a given size into an empty folder."""

import json
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

_TASKS = 33


class Growing(NamedTuple):
    what: str
    size: int  # it is also written ten times as large
    write: Callable[[Path, int], None]
    again: bool = False  # time a second import of the same files


def _lines(path: Path, records: Iterable[Any]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _chat(*texts: str) -> list[dict[str, str]]:
    return [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]


def _run(task: object, model: str = "m") -> dict[str, Any]:
    return {"task_id": task, "model": model, "reward": 1, "messages": _chat(f"Do {task}.", "Done.")}


def _results(model: int) -> str:
    outcomes = Random(model)
    return "".join(f"model-{model},task-{task},{outcomes.randrange(2)}\n" for task in range(_TASKS))


def alike_conversations(folder: Path, size: int) -> None:
    _lines(folder / "chats.jsonl", ({"model": "m", "messages": _chat("Hi", "Hello!")} for _ in range(size)))


def conversations_with_images(folder: Path, size: int) -> None:
    def record(n: int) -> dict[str, Any]:
        shown = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{n}"}}]}
        return {"model": "m", "messages": [shown, *_chat("", "A cat.", "Sure?", "Yes.")[1 : 2 + n % 2 * 2]]}

    _lines(folder / "chats.jsonl", map(record, range(size)))


def one_table(folder: Path, size: int) -> None:
    (folder / "results.csv").write_text("model,task_id,success\n" + "".join(map(_results, range(size))))


def small_tables(folder: Path, size: int) -> None:
    for n in range(size):
        (folder / f"results-{n}.csv").write_text(f"model,task_id,success\n{_results(n)}")


def small_tables_without_models(folder: Path, size: int) -> None:
    for n in range(size):
        (folder / f"results-{n}.csv").write_text("task_id,success\n" + _results(n).replace(f"model-{n},", ""))


def wide_table(folder: Path, size: int) -> None:
    header = ",".join(f"metric {n}" for n in range(size))
    rows = "".join(f"m,task-{task},1{',0.5' * size}\n" for task in range(10))
    (folder / "results.csv").write_text(f"model,task_id,success,{header}\n{rows}")


def sheets(folder: Path, size: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for n in range(size):
        sheet = book.create_sheet()
        for row in f"model,task_id,success\n{_results(n)}".split():
            sheet.append(row.split(","))
    book.save(folder / "results.xlsx")


def label_rows(folder: Path, size: int) -> None:
    _lines(folder / "runs.jsonl", map(_run, range(size)))
    rows = "".join(f"{task},ann,planning\n" for task in range(size))
    (folder / "labels.csv").write_text(f"task_id,labeller,code\n{rows}")


def label_tables(folder: Path, size: int) -> None:
    _lines(folder / "runs.jsonl", map(_run, range(size)))
    for task in range(size):
        (folder / f"labels-{task}.csv").write_text(f"task_id,labeller,code\n{task},ann,planning\n")


def table_beside_logs(folder: Path, size: int) -> None:
    runs = (_run(f"task-{task}", f"model-{n}") | {"reward": None} for n in range(size) for task in range(_TASKS))
    _lines(folder / "runs.jsonl", runs)
    one_table(folder, size)


def tiny_files(folder: Path, size: int) -> None:
    for task in range(size):
        (folder / f"{task}.json").write_text(json.dumps(_run(task)))


def archive_members(folder: Path, size: int) -> None:
    with zipfile.ZipFile(folder / "runs.zip", "w") as archive:
        for task in range(size):
            archive.writestr(f"runs/{task}/log.json", json.dumps(_run(task)))


def jobs(folder: Path, size: int) -> None:
    tasks = [f"toy__toy-{task}" for task in range(10)]
    for n in range(size):
        job = folder / f"job-{n}"
        job.mkdir()
        summary = {"total_instances": 10, "resolved_ids": tasks[: n % 10], "unresolved_ids": tasks[n % 10 :]}
        (job / f"model-{n}.job-{n}.json").write_text(json.dumps(summary))
        for task in tasks:
            (job / f"{task}.json").write_text(json.dumps({"instance_id": task, "messages": _chat(task, f"Try {n}.")}))


def _tool_span(trace: int, number: int) -> dict[str, Any]:
    attributes = {"gen_ai.tool.name": "search", "input.value": f'{{"page": {number}}}', "output.value": "found"}
    ids = {"trace_id": f"{trace + 1:032x}", "span_id": f"{number + 1:016x}"}
    return {**ids, "name": "search", "start_time": number, "end_time": number + 1, "attributes": attributes}


def spans(folder: Path, size: int) -> None:
    _lines(folder / "spans.jsonl", (_tool_span(0, n) for n in range(size)))


def trace_files(folder: Path, size: int) -> None:
    for n in range(size):
        _lines(folder / f"trace-{n}.jsonl", [_tool_span(n, 0)])


def secrets(folder: Path, size: int) -> None:
    texts = (f"password=Ab{n:08}xyz" for n in range(size))
    _lines(folder / "runs.jsonl", [_run(0) | {"messages": _chat(*texts)}])


GROWING = [
    Growing("Conversations that open alike, with no task id", 1000, alike_conversations),
    Growing("The same, told apart only by an image", 500, conversations_with_images),
    Growing(f"Models in one CSV, with {_TASKS} tasks each", 30, one_table),
    Growing("The same, imported again", 30, one_table, again=True),
    Growing("The same, joined to their logs", 20, table_beside_logs),
    Growing(f"Small CSVs, of one model and {_TASKS} tasks each", 30, small_tables),
    Growing("The same, imported again", 30, small_tables, again=True),
    Growing("The same, with no model column", 20, small_tables_without_models),
    Growing("Columns of a CSV", 2000, wide_table),
    Growing("Sheets of a workbook", 50, sheets),
    Growing("Rows of a label table", 500, label_rows),
    Growing("Label tables", 5, label_tables),
    Growing("Tiny log files", 500, tiny_files),
    Growing("Members of an archive", 500, archive_members),
    Growing("SWE-bench jobs of 10 tasks", 15, jobs),
    Growing("Spans of one trace", 1000, spans),
    Growing("Files of one trace each", 300, trace_files),
    Growing("Distinct secrets in one run", 1000, secrets),
]
