"""Runs a scenario in its own process, interrupts it, and lists what is wrong afterwards."""

import multiprocessing
import random
import resource
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from atlas_core import Atlas, AtlasError
from atlas_core.ingest import workspace, writing
from atlas_core.records import Run
from atlas_core.store.database import Database
from benchmarks.faults.scenarios import RUNS_PER_FILE, SCENARIOS

_REFUSED = 7  # the exit status of work that ended in a plain message
_SIZES = "SELECT " + ", ".join(f"(SELECT count(*) FROM stored_{table})" for table in ("runs", "checks", "labels"))
# With the libraries already loaded, every kill lands in the work and none in the start-up.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload([__name__, "atlas_core.api.judges", "atlas_core.scoring.browse", "openai"])


def _work(scenario: str, folder: Path, database: Path, judge: str, sender: Any, largest_file: int | None) -> None:
    """Sends "started", then the tables' sizes after each commit."""
    writing.TRANSACTION_RUNS = workspace.RUNS_PER_TRANSACTION = RUNS_PER_FILE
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
        status, _, self.seconds = self._attempt(database)
        self.after = _runs(database)
        if status or (self.after == self.before and scenario != "migrating"):
            raise RuntimeError(f"undisturbed, {scenario} failed or did nothing")

    def _copy(self, disk: Path) -> Path:
        shutil.rmtree(disk / "trial", ignore_errors=True)
        (disk / "trial").mkdir()
        return Path(shutil.copy(self.start, disk / "trial" / "atlas.duckdb"))

    def _attempt(
        self, database: Path, kill_after: float | None = None, largest_file: int | None = None
    ) -> tuple[int | None, list[Any], float]:
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        process = _PROCESSES.Process(
            target=_work, args=(self.scenario, self.folder, database, self.judge, sender, largest_file)
        )
        process.start()
        receiver.recv()
        start = time.perf_counter()
        process.join(kill_after)
        process.kill()
        process.join()
        seconds, commits = time.perf_counter() - start, []
        while receiver.poll():
            commits.append(receiver.recv())
        return process.exitcode, commits, seconds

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
        faults["running it again failed"] = bool(self._attempt(database)[0])
        faults["running it again gave another result"] = _runs(database) != self.after
        return [fault for fault, found in faults.items() if found]

    def killed(self, generator: random.Random) -> Trial:
        database = self._copy(self.folder)
        status, commits, _ = self._attempt(database, kill_after=generator.uniform(0, self.seconds))
        return Trial(status != 0, self._faults(database, commits))

    def disk_full(self, generator: random.Random, small_disk: Path | None = None) -> Trial:
        """On a small disk, a filler file leaves a random amount free. Otherwise a file size limit simulates that."""
        database = self._copy(small_disk or self.folder)
        size = database.stat().st_size
        free = int(2 ** generator.uniform(10, size.bit_length()))
        if small_disk:
            (small_disk / "filler").write_bytes(bytes(max(shutil.disk_usage(small_disk).free - free, 0)))
        status, commits, _ = self._attempt(database, largest_file=None if small_disk else free)
        if small_disk:
            (small_disk / "filler").unlink()
        faults = self._faults(database, commits)
        if status not in (0, _REFUSED):
            faults.append("it ended in a traceback")
        return Trial(status != 0, faults)
