"""Runs the product in a process of its own, and measures that process."""

import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

MEMORY_CAP = 3 * 2**30  # of address space, as `ulimit -v` sets
TIME_CAP = 60  # seconds
# The start and the new database are left out of the time: they cost the same at any size, and would hide the growth.
_TIMED_IMPORT = """import sys, time
from atlas_core import Atlas
database, warm_up, folder, times = sys.argv[1:]
atlas = Atlas(database)
atlas.import_runs(warm_up, workers=1)
for _ in range(int(times)):
    start = time.perf_counter()
    summary = atlas.import_runs(folder, workers=1)
assert summary.runs and not summary.refused, summary
print(time.perf_counter() - start)"""


class Measured(NamedTuple):
    status: int
    output: str
    seconds: float
    peak_mb: float


def _run(product: Path, *arguments: str | Path, capped: bool) -> Measured:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=product,
        env=os.environ | {"PYTHONPATH": str(product)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=cap if capped else None,
    ) as process:
        timer = threading.Timer(TIME_CAP, process.kill)
        timer.start()
        output = process.stdout.read().decode(errors="replace") if process.stdout else ""
        timer.cancel()
        _, status, usage = os.wait4(process.pid, 0)
    return Measured(os.waitstatus_to_exitcode(status), output, time.perf_counter() - start, usage.ru_maxrss / 1000)


def timed_import(product: Path, folder: Path, warm_up: Path, again: bool) -> Measured:
    found = _run(product, "-c", _TIMED_IMPORT, f"{folder}.duckdb", warm_up, folder, str(1 + again), capped=False)
    return found if found.status else found._replace(seconds=float(found.output.split()[-1]))


def capped_import(product: Path, file: Path) -> Measured:
    """`atlas import`, under the caps on memory and time."""
    return _run(product, "-m", "atlas_core", "import", file, "--workers=1", "--db", f"{file}.duckdb", capped=True)


def is_clear(found: Measured, name: str, says: str) -> bool:
    """True for a refusal that names the file and says this, or where nothing is to be said, for two stored runs."""
    if not says:
        return found.status == 0 and "2 results: 2 runs new" in found.output
    return found.status == 1 and name in found.output and says in found.output and "Traceback" not in found.output
