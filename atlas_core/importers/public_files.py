"""The public result files that this project has measured, known by the digest of their records."""

import csv
from dataclasses import dataclass
from functools import cache

from atlas_core.paths import DATA_DIR


@dataclass(frozen=True)
class PublicSource:
    name: str
    model: str
    agent: str
    suite: str
    simulator: str
    file_digest: str  # empty for a folder of one-run files
    repository: str
    commit: str
    path: str
    licence: str
    left_out_because: str  # why it is not among the bundled measurements

    @property
    def benchmark(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_coding(self) -> bool:
        """A coding job's runs are each made from several files, so they are imported whole, and never fetched."""
        return self.benchmark in ("swe-bench", "endless-terminals")

    @property
    def is_research(self) -> bool:
        """A folder of research runs. Each run is a folder too, so these are never fetched either."""
        return self.benchmark == "research"


@cache
def public_sources() -> tuple[PublicSource, ...]:
    with (DATA_DIR / "measurements" / "sources.csv").open(encoding="utf-8", newline="") as table:
        return tuple(PublicSource(**row) for row in csv.DictReader(table))


def public_file(file_digest: str) -> PublicSource | None:
    return next((s for s in public_sources() if s.file_digest and s.file_digest == file_digest), None)
