"""Any number of tau-bench runs: the real ones again and again, under new task ids and with varied text."""

import gzip
import json
import random
import re
import string
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

_SOURCES = (
    *("gpt-4o-airline", "gpt-4.1-mini-retail", "grok-4-fast-reasoning-retail", "grok-4-fast-reasoning-airline-b"),
    *("grok-4-1-fast-non-reasoning-airline-b", "llama-3.1-8b-airline"),
)
# Users', orders' and payments' ids, in messages, arguments, results and the answer key alike.
_IDENTIFIER = re.compile(r"(?:[a-z]_|#W)\d{4,}")


def _templates(shared: Path, source: str) -> list[str]:
    value = json.loads(gzip.decompress((shared / "runs" / "tau-bench" / f"{source}.json.gz").read_bytes()))
    templates = []
    for record in value["results"] if isinstance(value, dict) else value:
        for message in record["traj"]:
            if message["role"] in ("user", "assistant") and message.get("content"):
                message["content"] = re.sub(r"([a-z])([.!?])(?=\s|$)", r"\1 @WORD@\2", message["content"])
        templates.append(_IDENTIFIER.sub(r"\g<0>@DIGITS@", json.dumps(record | {"task_id": "@TASK@"})))
    return templates


def _records(templates: list[str], first: int, count: int) -> Iterator[str]:
    """Every sentence and id differs from those of the run's other copies."""
    for n, template in enumerate(islice(cycle(templates), count), start=first):
        rng = random.Random(n)
        word, digits = "".join(rng.choices(string.ascii_lowercase, k=6)), f"{rng.randrange(10_000):04}"
        yield template.replace('"@TASK@"', str(n)).replace("@WORD@", word).replace("@DIGITS@", digits)


def write_logs(shared: Path, folder: Path, runs: int, runs_per_file: int = 200, large_file_bytes: int = 0) -> int:
    """Returns their size in bytes. With `large_file_bytes`, the first file grows to that size."""
    folder.mkdir(parents=True)
    templates = {source: _templates(shared, source) for source in _SOURCES}
    written = 0
    for n, source in enumerate(cycle(_SOURCES)):
        if written == runs:
            break
        large = large_file_bytes and not n
        domain = "retail" if "retail" in source else "airline"
        with (folder / f"repeated-{n:04}-{domain}.json").open("w", encoding="utf-8") as file:
            opening, size = "[", 0
            for record in _records(templates[source], written, min(runs if large else runs_per_file, runs - written)):
                size += file.write(f"{opening}{record}")
                opening, written = ",\n", written + 1
                if large and size >= large_file_bytes:
                    break
            file.write("]")
    return sum(file.stat().st_size for file in folder.iterdir())
