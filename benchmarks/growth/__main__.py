"""Imports inputs at two sizes, and files past each limit: python -m benchmarks.growth"""

import argparse
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import get_context
from pathlib import Path

from benchmarks.growth.growing import GROWING, Growing
from benchmarks.growth.measuring import MEMORY_CAP, TIME_CAP, Measured, capped_import, is_clear, timed_import
from benchmarks.growth.too_large import TOO_LARGE, TooLarge

_WARM_UP = {
    "results.csv": "model,task_id,success\nwarm,up,1\n",
    "log.json": '{"task_id": "warm", "model": "warm", "messages": [{"role": "user", "content": "Hi"}]}',
}


def _write_apart(write: Callable[..., object], *arguments: object) -> None:
    """In another process, since a child's peak memory starts from this one's."""
    process = get_context("fork").Process(target=write, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise RuntimeError(f"{arguments} could not be written")


def _failure(found: Measured) -> str:
    if found.status == -signal.SIGKILL:
        return f"stopped after {TIME_CAP} s"
    return found.output.strip().rpartition("\n")[2][-80:].replace("|", " ")


def growth_table(cases: Sequence[Growing], product: Path, scratch: Path) -> Iterator[str]:
    (warm_up := scratch / "warm-up").mkdir()
    for name, text in _WARM_UP.items():
        (warm_up / name).write_text(text)
    yield "| What grows | From, to | Seconds | Ratio | Peak MB | Ratio |\n| --- | --: | --: | --: | --: | --: |"
    for n, case in enumerate(cases):
        found = []
        for size in (case.size, 10 * case.size):
            (folder := scratch / f"{n}-{size}" / "input").mkdir(parents=True)
            _write_apart(case.write, folder, size)
            found.append(timed_import(product, folder, warm_up, case.again))
            shutil.rmtree(folder.parent)
        small, large = found
        start = f"| {case.what} | {case.size:,}, {10 * case.size:,}"
        if failed := next((each for each in found if each.status), None):
            yield f"{start} | {_failure(failed)} | | | |"
        else:
            times = f"{small.seconds:.2f}, {large.seconds:.2f} | {large.seconds / small.seconds:.1f}"
            peaks = f"{small.peak_mb:.0f}, {large.peak_mb:.0f} | {large.peak_mb / small.peak_mb:.1f}"
            yield f"{start} | {times} | {peaks} |"


def limit_table(cases: Sequence[TooLarge], product: Path, scratch: Path) -> Iterator[str]:
    yield f"| File, under a cap of {MEMORY_CAP // 2**30} GB | Seconds | Peak MB | Result |\n| --- | --: | --: | --- |"
    for case in cases:
        _write_apart(case.write, file := scratch / case.name)
        found = capped_import(product, file)
        file.unlink()
        expected = "refused clearly" if case.says else "read like the clean one"
        result = expected if is_clear(found, case.name, case.says) else f"NOT {expected}: {_failure(found)}"
        yield f"| {case.what} | {found.seconds:.1f} | {found.peak_mb:.0f} | {result} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="WORD", help="the rows that have this word")
    parser.add_argument("--table", choices=["growth", "limits"], help="only this table")
    parser.add_argument("--product", type=Path, default=Path(__file__).parents[2], help="another checkout to measure")
    arguments = parser.parse_args()
    word, product = arguments.only.lower(), arguments.product.resolve()
    with tempfile.TemporaryDirectory() as folder:
        tables = {
            "growth": growth_table([case for case in GROWING if word in case.what.lower()], product, Path(folder)),
            "limits": limit_table([case for case in TOO_LARGE if word in case.what.lower()], product, Path(folder)),
        }
        for name in [arguments.table] if arguments.table else tables:
            for line in tables[name]:
                print(line, flush=True)
            print()


if __name__ == "__main__":
    main()
