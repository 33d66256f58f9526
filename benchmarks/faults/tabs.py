"""Eight tabs read and review through a long import: python -m benchmarks.faults.tabs SHARED_DIR"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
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


@dataclass
class Seen:
    errors: list[str] = field(default_factory=list)
    page_seconds: list[float] = field(default_factory=list)
    review_seconds: list[float] = field(default_factory=list)
    reviews: set[tuple[str, str]] = field(default_factory=set)  # who marked which run


async def _read(tab: Page, address: str, page: str, importing: subprocess.Popen[bytes], seen: Seen) -> None:
    """Goes from page to page by the menu. Every transaction of the import empties the pages' caches."""
    await tab.goto(f"{address}/{page}?{_FILTER}")
    for name in cycle(("Divergence", "Overview", "Runs", "Failure signatures")):
        await tab.wait_for_selector('[data-testid="stVegaLiteChart"]')
        await tab.wait_for_selector(_IDLE)
        seen.errors += await tab.locator(_TROUBLE).all_inner_texts()
        await asyncio.sleep(_THINKING_S)
        if importing.poll() is not None:
            return
        start = time.perf_counter()
        await tab.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
        await tab.get_by_role("heading", name=name, exact=True).wait_for()
        await tab.wait_for_selector(_IDLE)
        seen.page_seconds.append(time.perf_counter() - start)


async def _review(tab: Page, address: str, reviewer: str, importing: subprocess.Popen[bytes], seen: Seen) -> None:
    """All four take the same queue, and so mark the same runs at about the same time."""
    await tab.goto(f"{address}/Review?queue=1")
    await tab.get_by_label("Your name").fill(reviewer)
    await tab.keyboard.press("Enter")
    await tab.get_by_text(f"reviewed as {reviewer}").wait_for()
    while importing.poll() is None:
        run_id = await tab.locator(".review-form:not(.leaving)").get_attribute("data-run")
        await asyncio.sleep(_THINKING_S)
        start = time.perf_counter()
        await tab.keyboard.type("j2\n")
        seen.reviews.add((reviewer, str(run_id)))
        await tab.wait_for_selector(f'.review-form:not(.leaving):not([data-run="{run_id}"])')
        seen.review_seconds.append(time.perf_counter() - start)
        seen.errors += await tab.locator(_TROUBLE).all_inner_texts()


async def _visit(address: str, importing: subprocess.Popen[bytes]) -> Seen:
    seen = Seen()
    async with async_playwright() as playwright:
        context = await (await playwright.chromium.launch(executable_path=chromium())).new_context()
        context.set_default_timeout(300_000)
        await asyncio.gather(
            *[_read(await context.new_page(), address, page, importing, seen) for page in _READERS],
            *[_review(await context.new_page(), address, name, importing, seen) for name in _REVIEWERS],
        )
    return seen


def _spread(seconds: list[float]) -> str:
    return f"{len(seconds)}, median {median(seconds):.1f} s, longest {max(seconds):.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/")
    parser.add_argument("--runs", type=int, default=20_000, help="to import")
    parser.add_argument("--port", type=int, default=8700)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        atlas, logs = Atlas(Path(folder, "atlas.duckdb")), Path(folder, "logs")
        atlas.import_runs(arguments.shared / "runs" / "tau-bench" / "gpt-4o-airline.json.gz", model="earlier")
        atlas.review.random_queue(200)
        write_logs(arguments.shared, logs, arguments.runs)
        command = [sys.executable, "-m", "atlas_core", "import", str(logs), "--model=repeated", f"--db={atlas.path}"]
        with dashboard(atlas.path, arguments.port) as address:
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as importing:
                seen = asyncio.run(_visit(address, importing))
        stored = atlas.sql("SELECT labeller, run_id FROM labels WHERE code = 'planning' AND step = 1")
        lost = seen.reviews - set(zip(stored.labeller, stored.run_id, strict=True))
        imported = atlas.sql("SELECT count(*) AS n FROM runs WHERE model = 'repeated'").n[0]
    print(f"Imported: {imported:,} of {arguments.runs:,} runs, in {time.perf_counter() - start:.0f} s")
    print(f"Pages opened: {_spread(seen.page_seconds)}\nRuns reviewed: {_spread(seen.review_seconds)}")
    print(f"Errors: {len(seen.errors)}. Labels lost: {len(lost)}.", *seen.errors, sep="\n")
    sys.exit(bool(seen.errors or lost or importing.returncode or imported != arguments.runs))


if __name__ == "__main__":
    main()
