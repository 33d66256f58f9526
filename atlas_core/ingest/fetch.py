"""Downloads the pinned originals of the bundled measurements, and proves them unchanged."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import PurePath
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

from atlas_core.errors import InputError, UsageError
from atlas_core.files.finding import File
from atlas_core.importers import IMPORTERS
from atlas_core.importers.base import Reading
from atlas_core.importers.public_files import PublicSource, public_sources
from atlas_core.importers.reading import read_file
from atlas_core.ingest.bundled import MEASUREMENTS
from atlas_core.ingest.pipeline import read_runs
from atlas_core.store.identity import provenance

DEFAULT_MIRROR = "https://raw.githubusercontent.com"
TIMEOUT_S = 30.0
_MAX_BYTES = 64 * 2**20  # the largest original is 4 MB
_PARALLEL = 8


class Unreachable(InputError):
    """The server is down or refuses us, so the next file would fare no better."""


@dataclass(frozen=True)
class Download:
    name: str  # the `source` of its runs
    url: str
    path: PurePath
    fingerprints: frozenset[str]


def fetchable() -> list[PublicSource]:
    return [source for source in public_sources() if not source.left_out_because]


def _is_under(name: str, prefix: str) -> bool:
    return prefix == "all" or f"{name}/".startswith(f"{prefix.rstrip('/')}/")


def source_of(run_source: str) -> PublicSource | None:
    return next((source for source in fetchable() if _is_under(run_source, source.name)), None)


def _full_name(name: str) -> str:
    """`gpt-4.1-retail` will do for `tau2-bench/gpt-4.1-retail`, where only one source has that name."""
    fitting = [source.name for source in fetchable() if source.name.endswith(f"/{name}")]
    if len(fitting) > 1:
        raise UsageError(f"{name!r} could be {' or '.join(fitting)}. Give one of those.")
    return fitting[0] if fitting else name


def plan(name: str, stored: Set[str], mirror: str | None = None) -> list[Download]:
    """The files under `name` that hold a run whose fingerprint is not among the `stored` transcripts."""
    mirror = (mirror or os.environ.get("ATLAS_MIRROR") or DEFAULT_MIRROR).rstrip("/")
    if not mirror.startswith(("http://", "https://")):
        raise UsageError(f"The mirror {mirror!r} is no web address. Begin it with https:// or http://.")
    name = _full_name(name)
    wanted: dict[str, set[str]] = defaultdict(set)
    for run in read_runs([MEASUREMENTS]):
        if _is_under(run.source, name):
            wanted[run.source].add(provenance(run).fingerprint)
    if not wanted:
        raise UsageError(f"There is nothing to fetch named {name!r}. `atlas fetch` alone lists the names.")
    downloads = []
    for file, fingerprints in wanted.items():
        if (source := source_of(file)) and not fingerprints <= stored:
            path = source.path + file.removeprefix(source.name)
            url = f"{mirror}/{source.repository}/{source.commit}/{quote(path)}"
            downloads.append(Download(file, url, PurePath(path), frozenset(fingerprints)))
    return downloads


def _get(url: str) -> bytes:
    local = "or import a local copy with `atlas import`"
    try:
        with urlopen(url, timeout=TIMEOUT_S) as response:
            content: bytes = response.read(_MAX_BYTES + 1)
            if len(content) > _MAX_BYTES:
                raise InputError(f"{url} is far larger than the original. Try another mirror, {local}")
            if response.length:
                raise InputError(f"the download of {url} was cut short. Try again, {local}")
            return content
    except HTTPError as error:
        kind = Unreachable if error.code in (403, 429) or error.code >= 500 else InputError
        raise kind(f"{url} answered {error.code} {error.reason}. Try again later, {local}") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise Unreachable(f"{url} cannot be reached ({cause}). Check the connection, {local}") from None


def _verified(download: Download) -> Reading | InputError:
    try:
        file = File(download.name, download.path, _get(download.url), 1.0, named=True)
    except InputError as error:
        return error
    try:
        reading = read_file(file, IMPORTERS, {})
    except InputError:
        reading = None
    found = {provenance(run).fingerprint for run in reading.runs} if isinstance(reading, Reading) else set()
    if not isinstance(reading, Reading) or found != download.fingerprints:
        return InputError(
            f"{download.url} is not the file that was measured: {len(download.fingerprints - found)} of its "
            f"{len(download.fingerprints)} stored fingerprints are missing. None of it was stored; try another mirror"
        )
    return reading


def fetched(downloads: Sequence[Download]) -> Iterator[tuple[str, Reading | InputError]]:
    """Each file's runs, or why not. Gives up once the server fails for a whole round."""
    with ThreadPoolExecutor(_PARALLEL) as pool:
        for start in range(0, len(downloads), _PARALLEL):
            batch, rest = downloads[start : start + _PARALLEL], downloads[start + _PARALLEL :]
            results = list(pool.map(_verified, batch))
            yield from zip((download.name for download in batch), results, strict=True)
            if rest and all(isinstance(result, Unreachable) for result in results):
                yield (f"{len(rest):,} more files", InputError("not tried. Fetching again takes up where this stopped"))
                return
