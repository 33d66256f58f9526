"""`Atlas.background`: a model's work in a thread of this process, which outlives the page that started it."""

import concurrent.futures.thread  # noqa: F401  (exit hooks run last first, so its own must come before ours)
import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from atlas_core.annotation.judges.endpoint import base_url
from atlas_core.annotation.judges.sender import INTERRUPTED as INTERRUPTED
from atlas_core.annotation.judges.settings import KEY_VARIABLE
from atlas_core.annotation.judges.summary import JudgeSummary as JudgeSummary
from atlas_core.errors import AtlasError, UsageError
from atlas_core.ingest.workspace import Workspace
from atlas_core.store import background_jobs as store

URL_VARIABLE = "ATLAS_DASHBOARD_JUDGE_URL"
Work = Callable[..., JudgeSummary]  # takes `judge_url`, `key`, `stop` and `progress`, and a job's `arguments`


@dataclass
class BackgroundJob:
    """With neither `running` nor a `summary`, its process ended before it did."""

    kind: str  # whose job it is, such as a page's
    name: str  # jobs that could make the same request must share a name, since only one of them runs at a time
    arguments: dict[str, Any]
    summary: JudgeSummary | None = None
    running: bool = False
    progress: tuple[float, str] = (0.0, "Starting")
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def finished(self) -> bool:
        return self.summary is not None and not self.summary.stopped


_lock = threading.Lock()
_running: dict[tuple[Path, str, str], BackgroundJob] = {}
_last_urls: dict[Path, str] = {}  # never stored, so that a colleague's database cannot choose where a key goes


def _stop_all() -> None:
    for job in list(_running.values()):
        job.stop.set()


# A thread pool works off its whole queue when Python exits, and `atexit` comes only after that.
threading._register_atexit(_stop_all)  # type: ignore[attr-defined]


def _summary_text(summary: JudgeSummary) -> str:
    return json.dumps({each.name: getattr(summary, each.name) for each in fields(JudgeSummary)})


def _stored_summary(text: str) -> JudgeSummary:
    values = json.loads(text)
    return JudgeSummary(**values | {"reasons": Counter(values["reasons"])})


class Background:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, workspace.database.path

    @property
    def named_url(self) -> str:
        """The endpoint that whoever started this process named, if any."""
        return os.environ.get(URL_VARIABLE, "").strip()

    @property
    def last_url(self) -> str:
        return _last_urls.get(self._path, "")

    @property
    def has_own_key(self) -> bool:
        return bool(os.environ.get(KEY_VARIABLE, "").strip())

    def sends_own_key(self, url: str, typed_key: str) -> bool:
        """True if the environment's key would be sent: only to exactly the named endpoint, with no key typed."""
        return self.has_own_key and not typed_key and bool(url) and url == self.named_url

    def jobs(self, kind: str) -> list[BackgroundJob]:
        """The last job of each name, the latest first. One that is running keeps its `progress` up to date."""
        with _lock, self._workspace.ready().read() as connection:
            return [
                _running.get((self._path, kind, row["name"]))
                or BackgroundJob(
                    kind, row["name"], json.loads(row["arguments"]), row["summary"] and _stored_summary(row["summary"])
                )
                for row in store.stored_jobs(connection, kind)
            ]

    def start(
        self, kind: str, name: str, work: Work, arguments: Mapping[str, Any], url: str, typed_key: str = ""
    ) -> BackgroundJob:
        """To resume a job, start it with its `arguments`. They are stored; the endpoint and the key are not."""
        database = self._workspace.ready()
        database.check_writable()
        base_url(url)
        job = BackgroundJob(kind, name, dict(arguments), running=True)
        with _lock:
            if (self._path, kind, name) in _running:
                raise UsageError(f"{name} is running already. Wait for it, or stop it first.")
            with database.write() as connection:
                store.put_job(connection, kind, name, json.dumps(job.arguments))
            _running[self._path, kind, name], _last_urls[self._path] = job, url
        call = partial(work, judge_url=url, key=None if self.sends_own_key(url, typed_key) else typed_key)
        threading.Thread(target=self._work, args=(job, call), daemon=False).start()
        return job

    def _work(self, job: BackgroundJob, call: Work) -> None:
        def report(done: float, text: str) -> None:
            job.progress = (done, text)

        summary = JudgeSummary(stopped="an unexpected error, which the dashboard's terminal shows")
        try:
            summary = call(stop=job.stop, progress=report, **job.arguments)
        except AtlasError as error:
            summary = JudgeSummary(stopped=str(error).removesuffix("."))
        finally:
            with _lock:
                try:
                    with self._workspace.ready().write() as connection:
                        store.put_job(connection, job.kind, job.name, json.dumps(job.arguments), _summary_text(summary))
                finally:
                    del _running[self._path, job.kind, job.name]
                    job.summary, job.running = summary, False

    def dismiss(self, kind: str, name: str) -> None:
        """Takes an ended job off the list. Its replies and labels stay."""
        with _lock, self._workspace.ready().write() as connection:
            if (self._path, kind, name) not in _running:
                store.remove_job(connection, kind, name)
