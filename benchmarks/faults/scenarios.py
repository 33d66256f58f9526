"""Each kind of work that writes: the database that it starts from, and the call that does it. All runs are made up."""

import gzip
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from atlas_core import Atlas

FORMAT_1 = Path(__file__).parents[2] / "tests" / "databases" / "format-1.duckdb.gz"
RUNS_PER_FILE = 10
WORKERS = 3
_FINDING = {"step": 1, "quote": "user not found", "explanation": "A made-up finding.", "impact": "partial"}
_ANSWER = {
    "findings": [_FINDING | {"code": "POLICY_VIOLATION"}],
    "violated": ["policy_compliance"],
    "not_applicable": [],
}


def _record(task: int) -> dict[str, Any]:
    call = {"id": "c", "function": {"name": "get_user_details", "arguments": json.dumps({"user_id": f"ann_{task}"})}}
    turns = [  # a file's runs are more than a pipe holds, so that a worker can be killed in the middle of its reply
        {"role": "system", "content": "# Airline Agent Policy\n" + "Be brief. " * 1000},
        {"role": "user", "content": f"Cancel trip {task}."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Error: user not found"},
        {"role": "assistant", "content": "Your reservation has been cancelled."},
    ]
    return {"task_id": task, "trial": 0, "reward": float(task % 2), "traj": turns}


def write_logs(folder: Path, first: int, files: int) -> Path:
    folder.mkdir(exist_ok=True)
    for n in range(first, first + files):
        records = [_record(n * RUNS_PER_FILE + k) for k in range(RUNS_PER_FILE)]
        (folder / f"made-up-{n:03}-airline.json").write_text(json.dumps(records), encoding="utf-8")
    return folder


def _reviewed(database: Path, files: int = 1) -> Atlas:
    atlas = Atlas(database)
    atlas.import_runs(write_logs(database.with_name("earlier"), 100, files), model="made-up", workers=1)
    for run in list(atlas.runs())[:2]:
        atlas.review.mark("ann", run.run_id, "planning", step=1)
        atlas.review.finish("ann", run.run_id)
    return atlas


def _before_import(database: Path) -> None:
    _reviewed(database)
    write_logs(database.with_name("logs"), 0, 6)


def _before_labelling(database: Path) -> None:
    with _reviewed(database, files=5).database.write() as connection:
        for table in ("stored_labels", "stored_checks"):
            connection.execute(f"DELETE FROM {table} WHERE labeller = 'rules'")


@dataclass(frozen=True)
class Scenario:
    set_up: Callable[[Path], object]
    work: Callable[[Atlas, Path, str], object]  # given the scenario's folder, and a judge's address
    kill_a_worker: bool = False  # and not the process that started it


def _import(atlas: Atlas, folder: Path, _: str) -> None:
    atlas.import_runs(folder / "logs", model="made-up", workers=WORKERS)


SCENARIOS = {
    "importing": Scenario(_before_import, _import),
    "importing, a worker killed": Scenario(_before_import, _import, kill_a_worker=True),
    "labelling": Scenario(_before_labelling, lambda atlas, *_: atlas.label(workers=WORKERS)),
    "judging": Scenario(
        _reviewed, lambda atlas, _, url: atlas.judges.run("procedural", "scripted", url, concurrency=2)
    ),
    "migrating": Scenario(
        lambda database: database.write_bytes(gzip.decompress(FORMAT_1.read_bytes())),
        lambda atlas, *_: atlas.revision(),
    ),
}


class _Judge(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(_ANSWER)}}
        content = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 9}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_: object) -> None:
        """Its clients are killed on purpose."""


@contextmanager
def scripted_judge() -> Iterator[str]:
    with _Server(("127.0.0.1", 0), _Judge) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
