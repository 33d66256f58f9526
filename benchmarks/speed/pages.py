"""Times every page in Chromium, after a change of filter: python -m benchmarks.speed.pages SHARED_DIR"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from playwright.sync_api import Page, sync_playwright

from atlas_core.api.atlas import Atlas
from benchmarks.speed import large
from benchmarks.speed.browser import chromium, dashboard
from pages.widgets.links import PAGES

SIZES = (100_000, 1_000_000)
_TIMEOUT_MS = 600_000
_FIGURE = '[data-testid="stVegaLiteChart"] svg'
_CAPTION = '[data-testid="stCaptionContainer"]'


@dataclass(frozen=True)
class Visit:
    first: str = _FIGURE  # what counts as the page's first draw
    query: str = ""
    section: str = ""  # a page without the sidebar's filters is timed on going to the section that reads all runs


_VISITS = {
    "Search": Visit("table", "q=price"),
    "Review": Visit(_CAPTION),
    "Judge": Visit(".headline"),  # the count of requests
    **dict.fromkeys(("Ask", "Discover", "Publish"), Visit("")),  # the filters change nothing shown: timed to their end
    "Coverage": Visit(query="section=method", section="Behaviour: measured"),
    "Data": Visit("table", section="Collections"),
}
# Gives the seconds from the next click until `first` shows something else, and until the page's last change.
_WATCH = """first => {
    const main = document.querySelector('[data-testid="stMain"]'), now = () => performance.now();
    const shown = () => first && main.querySelector(first)?.textContent, before = shown();
    let clicked, drawn, changed, ran;
    addEventListener('click', () => clicked ??= now(), true);
    new MutationObserver(() => changed = now()).observe(main, {subtree: true, childList: true, characterData: true});
    window.timing = new Promise(done => {
        const look = () => {
            if (!document.querySelector('[data-test-script-state="notRunning"]')) ran = now();
            if (clicked && !drawn && shown() && shown() !== before) drawn = now();
            if (clicked && !first) drawn = ran;
            const last = Math.max(clicked ?? 0, ran ?? 0, changed ?? 0, drawn ?? 0);
            if (last && now() - last > (drawn ? 700 : 10000)) done(drawn && [drawn - clicked, last - clicked]);
            else setTimeout(() => requestAnimationFrame(look), 15);
        };
        look();
    });
}"""


def _seconds(tab: Page, address: str, name: str, filters: dict[str, str]) -> tuple[float, float]:
    """Opens the page on one model of a benchmark, then clears the model."""
    visit = _VISITS.get(name, Visit())
    path = Path(PAGES[name]).stem.removeprefix("dashboard")
    tab.goto(f"{address}/{path}?{urlencode(filters)}&{visit.query}")
    if visit.section:
        control = tab.get_by_test_id("stMain").get_by_text(visit.section, exact=True)
    else:
        control = tab.locator(".st-key-filter-model").get_by_label("Clear all")
    control.or_(tab.get_by_test_id("stException")).first.wait_for()
    tab.wait_for_selector('[data-test-script-state="notRunning"]')
    tab.wait_for_timeout(1000)  # for its figures
    tab.evaluate(_WATCH, visit.first)
    control.click(timeout=30_000)
    found = tab.evaluate("window.timing")
    if (errors := tab.get_by_test_id("stException").all_inner_texts()) or not found:
        raise RuntimeError(f"{name} drew nothing new for {filters}. {' '.join(errors)}")
    return found[0] / 1000, found[1] / 1000


def _medians(tab: Page, database: Path, names: Sequence[str], port: int) -> dict[str, list[float]]:
    """Over the three benchmarks."""
    atlas = Atlas(database)
    starts = atlas.sql("SELECT benchmark, max(model) AS model FROM runs GROUP BY ALL ORDER BY ALL")
    medians = {}
    with dashboard(database, port) as address:
        for name in names:
            times = []
            for benchmark, model in starts.itertuples(index=False):
                with atlas.database.write():  # a new revision, so that nothing another visit cached is used
                    pass
                times.append(_seconds(tab, address, name, {"benchmark": benchmark, "model": model}))
            medians[name] = [median(each) for each in zip(*times, strict=True)]
            print(database.name, name, *(f"{a:.2f}/{b:.2f}" for a, b in times), file=sys.stderr, flush=True)
    return medians


def _database(shared: Path, folder: Path, runs: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    real, path = folder / "real.duckdb", folder / f"runs-{runs}.duckdb"
    if not path.exists():
        large.import_real_runs(shared, real)
        large.build(real, path, runs)
    return path


def _contents(database: Path) -> str:
    runs, steps, texts, smallest, largest = Atlas(database).sql(
        """SELECT sum(runs), (SELECT count(*) FROM steps), sum(texts), min(runs), max(runs)
           FROM (SELECT count(*) AS runs, count_if(has_transcript) AS texts FROM runs GROUP BY benchmark)"""
    ).iloc[0]  # fmt: skip
    return (
        f"{runs:,} runs: {steps:,} steps, message text for {texts:,} runs, {database.stat().st_size / 1e6:,.0f} MB. "
        f"A change selects {smallest:,} to {largest:,} runs."
    )


def page_table(
    shared: Path, folder: Path, sizes: Sequence[int] = SIZES, names: Sequence[str] = tuple(PAGES), port: int = 8700
) -> Iterator[str]:
    """Seconds, as medians of three. Databases that are already in `folder` are used again."""
    databases = [_database(shared, folder, runs) for runs in sizes]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu"]).new_page(
            viewport={"width": 1400, "height": 1000}
        )
        tab.set_default_timeout(_TIMEOUT_MS)
        measured = [_medians(tab, database, names, port) for database in databases]
    header = [cell for runs in sizes for cell in (f"First draw, {runs:,} runs", "Complete")]
    if len(sizes) > 1:
        header.append("First draws' ratio")
    yield f"| Page | {' | '.join(header)} |\n| --- |{' --: |' * len(header)}"
    for name in names:
        cells = [f"{seconds:.2f}" for medians in measured for seconds in medians[name]]
        if len(sizes) > 1:
            cells.append(f"{measured[-1][name][0] / measured[0][name][0]:.1f}")
        yield f"| {name} | {' | '.join(cells)} |"
    yield from (f"\n{_contents(database)}" for database in databases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR", help="the folder that holds runs/")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the databases here, or use those here")
    parser.add_argument("--runs", type=int, nargs="+", default=SIZES, help="the databases' sizes")
    parser.add_argument("--pages", nargs="+", default=list(PAGES), choices=list(PAGES), metavar="PAGE")
    parser.add_argument("--port", type=int, default=8700)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for line in page_table(
            arguments.shared, arguments.keep or Path(scratch), arguments.runs, arguments.pages, arguments.port
        ):
            print(line, flush=True)


if __name__ == "__main__":
    main()
