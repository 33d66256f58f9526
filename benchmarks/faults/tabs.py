"""Eight tabs read and review, before and during an import: python -m benchmarks.faults.tabs SHARED_DIR"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median

from playwright.async_api import Page, async_playwright

from atlas_core import Atlas
from benchmarks.speed.browser import chromium, dashboard
from benchmarks.speed.logs import write_logs

_READERS = ("", "Failure_signatures", "Corrupt_success", "Runs")
_REVIEWERS = ("ann", "bob", "cy", "di")
_FILTER = "benchmark=tau-bench&suite=airline&model=earlier"
_THINKING_S = 3
_IDLE = '[data-test-script-state="notRunning"]'
_TROUBLE = '[data-testid="stException"], [data-testid="stAlertContentError"]'
_FIGURE = '[data-testid="stVegaLiteChart"]'
_OPENING, _REVIEWING = "Opening a page", "Reviewing a run"


@dataclass
class Trial:
    warming: int = len(_READERS) + len(_REVIEWERS)  # tabs that have not opened yet
    importing: subprocess.Popen[bytes] | None = None
    errors: list[str] = field(default_factory=list)
    seconds: dict[tuple[str, bool], list[float]] = field(default_factory=lambda: defaultdict(list))
    reviews: set[tuple[str, str]] = field(default_factory=set)  # who marked which run

    @property
    def is_over(self) -> bool:
        return self.importing is not None and self.importing.poll() is not None

    @contextmanager
    def timed(self, action: str) -> Iterator[None]:
        """An action that overlaps the import at all counts as during it. None counts until every tab is open."""
        start, counts = time.perf_counter(), not self.warming
        yield
        if counts:
            self.seconds[action, self.importing is not None].append(time.perf_counter() - start)


async def _read(tab: Page, address: str, page: str, trial: Trial) -> None:
    """Goes from page to page by the menu. Every write empties the pages' caches."""
    await tab.goto(f"{address}/{page}?{_FILTER}")
    await tab.wait_for_selector(_FIGURE)
    trial.warming -= 1
    for name in cycle(("Divergence", "Overview", "Runs", "Failure signatures")):
        await tab.wait_for_selector(_FIGURE)
        await tab.wait_for_selector(_IDLE)
        trial.errors += await tab.locator(_TROUBLE).all_inner_texts()
        await asyncio.sleep(_THINKING_S)
        if trial.is_over:
            return
        with trial.timed(_OPENING):
            await tab.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
            await tab.get_by_role("heading", name=name, exact=True).wait_for()
            await tab.wait_for_selector(_IDLE)


async def _review(tab: Page, address: str, reviewer: str, trial: Trial) -> None:
    """All four take the same queue, and so mark the same runs at about the same time."""
    await tab.goto(f"{address}/Review?queue=1")
    await tab.get_by_label("Your name").fill(reviewer)
    await tab.keyboard.press("Enter")
    await tab.get_by_text(f"reviewed as {reviewer}").wait_for()
    trial.warming -= 1
    while True:
        run_id = await tab.locator(".review-form:not(.leaving)").get_attribute("data-run")
        await asyncio.sleep(_THINKING_S)
        if trial.is_over:
            return
        with trial.timed(_REVIEWING):
            await tab.keyboard.type("j2\n")
            trial.reviews.add((reviewer, str(run_id)))
            await tab.wait_for_selector(f'.review-form:not(.leaving):not([data-run="{run_id}"])')
        trial.errors += await tab.locator(_TROUBLE).all_inner_texts()


async def _import(command: list[str], idle_seconds: float, trial: Trial) -> float:
    """Starts once the tabs have been timed without it, and returns its seconds."""
    while trial.warming:
        await asyncio.sleep(0.1)
    await asyncio.sleep(idle_seconds)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as trial.importing:
        while not trial.is_over:
            await asyncio.sleep(0.1)
    return time.perf_counter() - start


async def _visit(address: str, command: list[str], idle_seconds: float, trial: Trial) -> float:
    async with async_playwright() as playwright:
        context = await (await playwright.chromium.launch(executable_path=chromium())).new_context()
        context.set_default_timeout(300_000)
        tabs = [_read(await context.new_page(), address, page, trial) for page in _READERS]
        tabs += [_review(await context.new_page(), address, name, trial) for name in _REVIEWERS]
        importing = asyncio.create_task(_import(command, idle_seconds, trial))
        await asyncio.gather(importing, *tabs)
        return importing.result()


def _row(action: str, trial: Trial) -> str:
    idle, busy = trial.seconds[action, False], trial.seconds[action, True]
    if not (idle and busy):
        return f"| {action} | too few: raise --idle or --runs | | |"
    cells = (f"{median(each):.1f} s (longest {max(each):.1f} s, of {len(each)})" for each in (idle, busy))
    return f"| {action} | {' | '.join(cells)} | {median(busy) / median(idle):.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/")
    parser.add_argument("--runs", type=int, default=20_000, help="to import")
    parser.add_argument("--idle", type=float, default=45, help="seconds to time the tabs before the import")
    parser.add_argument("--port", type=int, default=8700)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        atlas, logs = Atlas(Path(folder, "atlas.duckdb")), Path(folder, "logs")
        atlas.import_runs(arguments.shared / "runs" / "tau-bench" / "gpt-4o-airline.json.gz", model="earlier")
        atlas.review.random_queue(200)
        write_logs(arguments.shared, logs, arguments.runs)
        command = [sys.executable, "-m", "atlas_core", "import", str(logs), "--model=repeated", f"--db={atlas.path}"]
        with dashboard(atlas.path, arguments.port) as address:
            seconds = asyncio.run(_visit(address, command, arguments.idle, trial := Trial()))
        stored = atlas.sql("SELECT labeller, run_id FROM labels WHERE code = 'planning' AND step = 1")
        lost = trial.reviews - set(zip(stored.labeller, stored.run_id, strict=True))
        imported = atlas.sql("SELECT count(*) AS n FROM runs WHERE model = 'repeated'").n[0]
    print("| Eight tabs | Median with no import | Median during the import | Ratio |\n| --- | --: | --: | --: |")
    print(_row(_OPENING, trial), _row(_REVIEWING, trial), sep="\n")
    print(f"\nImported: {imported:,} of {arguments.runs:,} runs, in {seconds:.0f} s")
    print(f"Errors: {len(trial.errors)}. Labels lost: {len(lost)}.", *trial.errors, sep="\n")
    failed = trial.importing is None or trial.importing.returncode or imported != arguments.runs
    sys.exit(bool(trial.errors or lost or failed))


if __name__ == "__main__":
    main()
