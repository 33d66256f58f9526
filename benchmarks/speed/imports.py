"""Times imports as whole processes, beside Inspect Scout and DuckDB's bare load."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import atlas_core
from benchmarks.speed.logs import write_logs

RUNS = 2000
_LARGE_FILE_BYTES = 2 * 10**9
_BARE_LOAD = """import duckdb, sys
duckdb.connect(sys.argv[2]).execute('''CREATE TABLE runs AS FROM read_json(?, maximum_depth = 1)''', [sys.argv[1]])"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # of its largest process


def timed(*command: str | Path) -> Timing:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        stderr = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed: {stderr.decode()[-2000:]}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1000)


def atlas(*arguments: str | Path) -> Timing:
    return timed(sys.executable, "-m", "atlas_core", *arguments)


def _row(work: str, runs: int, timing: Timing, more: str = "") -> str:
    cells = [work, f"{runs:,}", f"{timing.seconds:.1f}", f"{timing.seconds / runs * 1000:.2f}", f"{timing.peak_mb:.0f}"]
    return f"| {' | '.join(cells)} | {more} |"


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


def import_table(shared: Path, scratch: Path, scales: Sequence[int], scout_python: Path | None) -> Iterator[str]:
    compileall.compile_dir(Path(atlas_core.__file__).parent, quiet=1)  # as an installed package is
    yield "| Work | Runs | Seconds | ms a run | Peak MB | |\n| --- | --: | --: | --: | --: | --- |"
    for scale in scales:
        folder, runs = scratch / f"times-{scale}", RUNS * scale
        logs, database = folder / "logs", folder / "atlas.duckdb"
        with_large_file = scale >= 100
        size = write_logs(shared, logs, runs, large_file_bytes=_LARGE_FILE_BYTES if with_large_file else 0)
        command = ("import", logs, "--model=repeated", "--db", database)
        first, again = atlas(*command), atlas(*command)
        stored = f"{size / 1e6:,.0f} MB of JSON became {database.stat().st_size / 1e6:,.0f} MB"
        yield _row(
            "Import and label, one 2 GB file included" if with_large_file else "Import and label", runs, first, stored
        )
        yield _row("Import again, unchanged", runs, again, f"{again.seconds / first.seconds:.1%} of the first")
        if scale == 1:
            yield from _baselines(logs, folder, first, scout_python)
        shutil.rmtree(folder)
