"""Times a first start, two short commands and a large figure: python -m benchmarks.speed.start [CHECKOUT...]"""

import argparse
import compileall
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.speed.browser import chromium, wait_until_listening

_CHART = '[data-testid="stVegaLiteChart"] svg.marks text'
_TIMEOUT_S = 300


@dataclass(frozen=True)
class Checkout:
    """A copy of the product, which need not be the one that this module is in."""

    root: Path
    scratch: Path

    def python(self, *words: str | Path, database: str) -> subprocess.Popen[bytes]:
        variables = {"PYTHONPATH": str(self.root), "ATLAS_DB": str(self.scratch / database)}
        return subprocess.Popen(
            [sys.executable, "-m", *words],
            cwd=self.root,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def cpu_seconds(self, *words: str | Path, database: str = "bundled.duckdb") -> float:
        with self.python("atlas_core", *words, database=database) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"`atlas {' '.join(map(str, words))}` failed in {self.root}.")
        return usage.ru_utime + usage.ru_stime

    def first_chart(self) -> float:
        """Seconds from the command to the chart, in a browser that is open already and has nothing cached."""
        (self.scratch / "bundled.duckdb").unlink(missing_ok=True)
        with socket.create_server(("localhost", 0)) as free:
            port = free.getsockname()[1]
        command = ("streamlit", "run", "dashboard.py", "--server.headless=true", f"--server.port={port}")
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu"]).new_page()
            start = time.perf_counter()
            with self.python(*command, database="bundled.duckdb") as server:
                try:
                    wait_until_listening(server, port)
                    tab.goto(f"http://localhost:{port}", wait_until="commit")
                    tab.wait_for_function("s => document.querySelector(s)", arg=_CHART, timeout=_TIMEOUT_S * 1000)
                    return time.perf_counter() - start
                finally:
                    server.kill()

    def overview(self, benchmarks: int, file_type: str) -> str:
        """Its CPU seconds, for benchmarks that each have two systems and ten tasks."""
        database, figure = f"{benchmarks}.duckdb", self.scratch / f"{benchmarks}.{file_type}"
        if not (self.scratch / database).exists():
            runs = self.scratch / f"{benchmarks}.jsonl"
            runs.write_text("".join(f"{json.dumps(run)}\n" for run in _runs(benchmarks)), encoding="utf-8")
            self.cpu_seconds("import", runs, database=database)
        return f"{self.cpu_seconds('figure', 'overview', '-o', figure, database=database):.1f}"


def _runs(benchmarks: int) -> Iterator[dict[str, object]]:
    for n in range(benchmarks * 20):
        yield {
            "benchmark": f"benchmark-{n // 20}",
            "model": f"model-{n // 10 % 2}",
            "task_id": f"task-{n % 10}",
            "outcome": "success" if n % 3 else "failure",
            "messages": [{"role": "user", "content": f"Do task {n}."}, {"role": "assistant", "content": "It is done."}],
        }


def start_table(checkouts: Sequence[Checkout], times: int, sizes: Sequence[int]) -> Iterator[str]:
    """The checkouts take turns, so that a change in the machine's load falls on all of them."""
    yield f"| Seconds | {' | '.join(each.root.name for each in checkouts)} |\n| --- |{' --: |' * len(checkouts)}"
    repeated: dict[str, Callable[[Checkout], float]] = {
        "First start to first chart": Checkout.first_chart,  # which leaves the database for the next two
        "`atlas sql`, CPU": lambda each: each.cpu_seconds("sql", "SELECT count(*) FROM runs"),
        "`atlas report outcomes`, CPU": lambda each: each.cpu_seconds("report", "outcomes"),
    }
    for work, measure in repeated.items():
        rounds = [list(map(measure, checkouts)) for _ in range(times)]
        yield f"| {work} | {' | '.join(f'{median(seconds):.2f}' for seconds in zip(*rounds, strict=True))} |"
    for size in sizes:
        for file_type in ("pdf", "png"):
            cells = [each.overview(size, file_type) for each in checkouts]
            yield f"| Overview of {size} benchmarks as {file_type.upper()}, CPU | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", type=Path, nargs="*", default=[Path()], metavar="CHECKOUT", help="a column for each")
    parser.add_argument("--times", type=int, default=3, help="take the median of this many")
    parser.add_argument("--benchmarks", type=int, nargs="*", default=[20, 200], help="the overviews' sizes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkouts = [Checkout(root.resolve(), Path(tempfile.mkdtemp(dir=folder))) for root in arguments.roots]
        for each in checkouts:
            for package in ("atlas_core", "pages"):
                compileall.compile_dir(each.root / package, quiet=2)
        for line in start_table(checkouts, arguments.times, arguments.benchmarks):
            print(line, flush=True)


if __name__ == "__main__":
    main()
