"""Times imports as whole processes, beside Inspect Scout and DuckDB's bare load."""

import compileall
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.speed.logs import write_logs

RUNS = 2000
HEADER = "| Work | Runs | Seconds | CPU seconds | ms a run | Peak MB | |\n| --- | --: | --: | --: | --: | --: | --- |"
_LARGE_FILE_BYTES = 2 * 10**9
_BARE_LOAD = """import duckdb, sys
duckdb.connect(sys.argv[2]).execute('''CREATE TABLE runs AS FROM read_json(?, maximum_depth = 1)''', [sys.argv[1]])"""
# The archives that hold logs. The others hold results alone.
_CODING = {
    "mini-swe-agent": ("*_mini-swe-agent_*.tar.gz", ()),
    "Codex": ("*_codex_*.tar.gz", ("--score=fvk",)),  # each of its runs was scored twice
    "Terminus": ("*_terminus_*.tar.gz", ()),
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_mb: float  # of its largest process
    output: str


def timed(*command: str | Path, environment: Mapping[str, str] | None = None) -> Timing:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment) as process:
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed: {output[-2000:]}")
    return Timing(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output)


@dataclass(frozen=True)
class Checkout:
    root: Path

    def compile(self) -> None:
        compileall.compile_dir(self.root / "atlas_core", quiet=2)  # as an installed package is

    def import_into(self, database: Path, *arguments: str | Path) -> Timing:
        command = (sys.executable, "-P", "-m", "atlas_core", "import", *arguments, "--db", database)
        return timed(*command, environment=os.environ | {"PYTHONPATH": str(self.root)})


def _median(timings: Sequence[Timing]) -> Timing:
    seconds, cpu, peak = map(median, zip(*((t.seconds, t.cpu_seconds, t.peak_mb) for t in timings), strict=True))
    return Timing(seconds, cpu, peak, timings[0].output)


def _row(work: str, runs: int, timing: Timing, more: str = "") -> str:
    times = f"{timing.seconds:.1f} | {timing.cpu_seconds:.1f} | {timing.seconds / runs * 1000:.2f}"
    return f"| {work} | {runs:,} | {times} | {timing.peak_mb:.0f} | {more} |"


def _import_rows(work: str, first: Timing, again: Timing, log_bytes: int, database: Path) -> Iterator[str]:
    runs = int(re.findall(r"Read ([\d,]+) runs", first.output)[0].replace(",", ""))
    yield _row(work, runs, first, f"{log_bytes / 1e6:,.0f} MB of logs became {database.stat().st_size / 1e6:,.0f} MB")
    yield _row("Import again, unchanged", runs, again, f"{again.seconds / first.seconds:.1%} of the first")


def _baselines(logs: Path, folder: Path, ours: Timing, scout_python: Path | None) -> Iterator[str]:
    yield _row(
        "DuckDB's bare `read_json`", RUNS, timed(sys.executable, "-c", _BARE_LOAD, logs / "*", folder / "bare.db")
    )
    if scout_python:
        script = Path(__file__).with_name("scout.py")
        loading, scanning = (timed(scout_python, "-P", script, step, logs, folder) for step in ("import", "scan"))
        yield _row("Scout: import", RUNS, loading)
        ratio = (loading.seconds + scanning.seconds) / ours.seconds
        yield _row("Scout: scan for three patterns", RUNS, scanning, f"both: {ratio:.1f} times our time")


def tau_rows(
    checkout: Checkout, shared: Path, scratch: Path, scales: Sequence[int], repeats: int, scout_python: Path | None
) -> Iterator[str]:
    for scale in scales:
        folder, with_large_file = scratch / f"times-{scale}", scale >= 100
        logs = folder / "logs"
        size = write_logs(shared, logs, RUNS * scale, large_file_bytes=_LARGE_FILE_BYTES if with_large_file else 0)
        databases = [folder / f"atlas-{n}.duckdb" for n in range(repeats if scale == 1 else 1)]
        first = _median([checkout.import_into(database, logs, "--model=repeated") for database in databases])
        again = checkout.import_into(databases[0], logs, "--model=repeated")
        work = "Import and label, one 2 GB file included" if with_large_file else "Import and label"
        yield from _import_rows(work, first, again, size, databases[0])
        if scale == 1:
            yield from _baselines(logs, folder, first, scout_python)
        shutil.rmtree(folder)


def coding_rows(checkout: Checkout, shared: Path, scratch: Path) -> Iterator[str]:
    """The real coding agents' result folders, unpacked, in one import for each agent."""
    for agent, (pattern, flags) in _CODING.items():
        folders, database = scratch / agent, scratch / f"{agent}.duckdb"
        for path in (shared / "runs" / "coding").glob(pattern):
            with tarfile.open(path) as archive:
                archive.extractall(folders / path.name.removesuffix(".tar.gz"), filter="data")
        size = sum(file.stat().st_size for file in folders.rglob("*") if file.is_file())
        first, again = (checkout.import_into(database, folders, *flags) for _ in range(2))
        yield from _import_rows(f"Import and label {agent}'s folders", first, again, size, database)
