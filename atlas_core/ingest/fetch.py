"""Downloads the pinned originals of the bundled measurements, and verifies them by their fingerprints."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import PurePath
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

from atlas_core.errors import InputError, UsageError
from atlas_core.importers.public_files import PublicSource, public_sources
from atlas_core.ingest.bundled import MEASUREMENTS, PUBLIC_COLLECTION
from atlas_core.ingest.finding import File
from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.parallel import FileResult, process_files
from atlas_core.ingest.pipeline import read_and_label, read_runs, write
from atlas_core.ingest.progress import Progress
from atlas_core.ingest.summary import ImportSummary
from atlas_core.ingest.workers import Workers
from atlas_core.ingest.workspace import Workspace
from atlas_core.store import library_listings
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


def fetch(workspace: Workspace, name: str, mirror: str | None, progress: Progress) -> ImportSummary:
    """The import pipeline, with downloading as its first step and a check of fingerprints before its last."""
    with workspace.ready().read() as connection:
        stored = library_listings.fingerprints(connection, with_transcript=True)
    downloads = _downloads(name, stored, mirror)
    options, summary = (
        replace(ImportOptions.of(workspace, {}), collection=PUBLIC_COLLECTION, bundled=True),
        ImportSummary(),
    )
    results = process_files(read_and_label, _files(downloads, progress), options, Workers(1))
    write(workspace, _verified(results, downloads), options, summary)
    return summary


def fetchable() -> list[PublicSource]:
    return [
        source for source in public_sources() if not (source.left_out_because or source.is_coding or source.is_research)
    ]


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


def _downloads(name: str, stored: Set[str], mirror: str | None = None) -> list[Download]:
    """The files under `name` that hold a run whose fingerprint is not among the `stored` transcripts."""
    mirror = (mirror or os.environ.get("ATLAS_MIRROR") or DEFAULT_MIRROR).rstrip("/")
    if not mirror.startswith(("http://", "https://")):
        raise UsageError(f"The mirror {mirror!r} is not a web address. Begin it with https:// or http://.")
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


def _download(download: Download) -> bytes | InputError:
    try:
        return _get(download.url)
    except InputError as error:
        return error


def _files(downloads: Sequence[Download], progress: Progress) -> Iterator[File]:
    """Stops once the server has failed for a whole batch."""
    with ThreadPoolExecutor(_PARALLEL) as pool:
        for start in range(0, len(downloads), _PARALLEL):
            batch, rest = downloads[start : start + _PARALLEL], downloads[start + _PARALLEL :]
            replies = list(pool.map(_download, batch))
            for n, (download, reply) in enumerate(zip(batch, replies, strict=True), start=start + 1):
                progress(n / len(downloads), download.name)
                content, problem = (reply, None) if isinstance(reply, bytes) else (None, str(reply))
                yield File(download.name, download.path, content, named=True, problem=problem)
            if rest and all(isinstance(reply, Unreachable) for reply in replies):
                problem = "not tried. Fetching again takes up where this stopped"
                yield File(f"{len(rest):,} more files", PurePath(), None, problem=problem)
                return


def _verified(results: Iterable[FileResult], downloads: Sequence[Download]) -> Iterator[FileResult]:
    """Replaces the runs of a file with an error, unless they have exactly the measured fingerprints."""
    by_name = {download.name: download for download in downloads}
    for result in results:
        download = by_name.get(result.file.name)
        if download and not result.file.problem and (found := set(result.fingerprints)) != download.fingerprints:
            error = InputError(
                f"{download.url} is not the file that was measured: {len(download.fingerprints - found)} of its "
                f"{len(download.fingerprints)} stored fingerprints are missing. None of it was stored; "
                "try another mirror"
            )
            result = FileResult(result.file, error)
        yield result
