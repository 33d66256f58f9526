"""Runs a scenario in its own process, interrupts it, and lists what is wrong afterwards."""

import fcntl
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from atlas_core import Atlas, AtlasError
from atlas_core.ingest import parallel, workspace, writing
from atlas_core.records import Run
from atlas_core.store.database import Database
from benchmarks.faults.scenarios import RUNS_PER_FILE, SCENARIOS

_REFUSED = 7  # the exit status of work that ended in a plain message
_PATIENCE_S = 60  # for work to end, or for workers to follow their parent; a busy machine may need much of it
_SIZES = "SELECT " + ", ".join(f"(SELECT count(*) FROM stored_{table})" for table in ("runs", "checks", "labels"))
# With the libraries already loaded, every kill lands in the work and none in the start-up.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [__name__, "atlas_core.api.judges", "atlas_core.ingest.pipeline", "atlas_core.scoring.browse", "openai", "pandas"]
)


def _work(scenario: str, folder: Path, database: Path, judge: str, sender: Any, largest_file: int | None) -> None:
    """Sends "started", then the tables' sizes after each commit."""
    os.setpgrp()  # by which its workers are found after it has gone
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"  # which says that it has tidied up after a kill
    writing.TRANSACTION_RUNS = workspace.RUNS_PER_TRANSACTION = RUNS_PER_FILE
    parallel.CHUNK_BYTES = 1
    write = Database.write

    @contextmanager
    def reporting(self: Database) -> Iterator[Any]:
        with write(self) as connection:
            yield connection
            sizes = connection.execute(_SIZES).fetchall()[0]
        sender.send(sizes)

    Database.write = reporting  # type: ignore[method-assign]
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sender.send("started")
    try:
        SCENARIOS[scenario].work(Atlas(database), folder, judge)
    except AtlasError:
        sys.exit(_REFUSED)


def _runs(database: Path) -> dict[str, Run]:
    return {run.run_id: run for run in Atlas(database).runs()}


def _started_by(leader: int) -> dict[int, str]:
    """The command line of each running process that this one started, whether or not it still runs itself."""
    found = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid != leader and os.getpgid(pid) == leader and (command := psutil.Process(pid).cmdline()):
                found[pid] = " ".join(command)
    return found


def _leaves_processes(leader: int) -> bool:
    deadline = time.monotonic() + _PATIENCE_S
    while _started_by(leader):
        if time.monotonic() > deadline:
            os.killpg(leader, signal.SIGKILL)
            return True
        time.sleep(0.05)
    return False


def _is_locked(database: Path) -> bool:
    for path in (*database.parent.glob("*.lock"), *database.parent.glob("*.gate")):
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False


@dataclass
class _Attempt:
    pid: int
    status: int | None
    commits: list[Any]
    seconds: float


@dataclass
class Trial:
    interrupted: bool  # False where the work got to its end first
    faults: list[str]


class Experiment:
    """One scenario, with its result when it is not interrupted."""

    def __init__(self, scenario: str, folder: Path, judge: str) -> None:
        self.scenario, self.folder, self.judge = scenario, folder, judge
        self.start = folder / "start.duckdb"
        SCENARIOS[scenario].set_up(self.start)
        self.before = _runs(self._copy(folder))
        database = self._copy(folder)
        undisturbed = self._attempt(database)
        self.seconds, self.after = undisturbed.seconds, _runs(database)
        if undisturbed.status or (self.after == self.before and scenario != "migrating"):
            raise RuntimeError(f"undisturbed, {scenario} failed or did nothing")

    def _copy(self, disk: Path) -> Path:
        shutil.rmtree(disk / "trial", ignore_errors=True)
        (disk / "trial").mkdir()
        return Path(shutil.copy(self.start, disk / "trial" / "atlas.duckdb"))

    def _attempt(self, database: Path, kill_after: float | None = None, largest_file: int | None = None) -> _Attempt:
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(
            target=_work, args=(self.scenario, self.folder, database, self.judge, sender, largest_file)
        )
        process.start()
        receiver.recv()
        assert process.pid
        start = time.perf_counter()
        if kill_after is not None:
            process.join(kill_after)
            if SCENARIOS[self.scenario].kill_a_worker:
                workers = [pid for pid, command in _started_by(process.pid).items() if "LokyProcess" in command]
                with suppress(ProcessLookupError, IndexError):  # none has started, or all have ended
                    os.kill(random.choice(workers), signal.SIGKILL)
            else:
                process.kill()
        process.join(_PATIENCE_S)
        process.kill()
        process.join()
        seconds, commits = time.perf_counter() - start, []
        while receiver.poll():
            commits.append(receiver.recv())
        return _Attempt(process.pid, process.exitcode, commits, seconds)

    def _trial(self, database: Path, attempt: _Attempt, was_killed: bool) -> Trial:
        faults = ["the database is still locked"] if _is_locked(database) else self._faults(database, attempt.commits)
        if attempt.status not in (0, _REFUSED, -signal.SIGKILL if was_killed else 0):
            faults.append("it hung" if attempt.status == -signal.SIGKILL else "it ended in a traceback")
        if _leaves_processes(attempt.pid):
            faults.append("it left a process running")
        return Trial(attempt.status != 0, faults)

    def _faults(self, database: Path, commits: list[Any]) -> list[str]:
        try:
            runs = _runs(database)
        except AtlasError as error:
            return [f"it does not open: {error}"]
        sizes = Atlas(database).sql(_SIZES).values[0]
        in_file, in_whole_file = (Counter(run.source for run in each.values()) for each in (runs, self.after))
        faults = {
            "a run was lost": not runs.keys() >= self.before.keys(),
            "a run is partial": any(
                run not in (self.before.get(key), self.after.get(key)) for key, run in runs.items()
            ),
            "a file is partial": any(in_whole_file[file] != count for file, count in in_file.items()),
            "a commit was lost": bool(commits) and any(sizes < commits[-1]),
        }
        faults["running it again failed"] = bool(self._attempt(database).status)
        faults["running it again gave another result"] = _runs(database) != self.after
        return [fault for fault, found in faults.items() if found]

    def killed(self, generator: random.Random) -> Trial:
        database = self._copy(self.folder)
        attempt = self._attempt(database, kill_after=generator.uniform(0, self.seconds))
        return self._trial(database, attempt, was_killed=not SCENARIOS[self.scenario].kill_a_worker)

    def disk_full(self, generator: random.Random, small_disk: Path | None = None) -> Trial:
        """On a small disk, a filler file leaves a random amount free. Otherwise a file size limit simulates that."""
        database = self._copy(small_disk or self.folder)
        size = database.stat().st_size
        free = int(2 ** generator.uniform(10, size.bit_length()))
        if small_disk:
            (small_disk / "filler").write_bytes(bytes(max(shutil.disk_usage(small_disk).free - free, 0)))
        attempt = self._attempt(database, largest_file=None if small_disk else free)
        if small_disk:
            (small_disk / "filler").unlink()
        return self._trial(database, attempt, was_killed=False)
