"""Looks a reply up in the database, and otherwise gets it from the endpoint and stores it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.annotation.judges.batch import BatchOutput
from atlas_core.annotation.judges.chat import BadReply, Reply, count_images
from atlas_core.annotation.judges.completion import no_images_reply
from atlas_core.annotation.judges.requester import ChatRequest
from atlas_core.annotation.judges.sender import Sender
from atlas_core.store import judges as store
from atlas_core.store.database import Database


class ReplyCache:
    def __init__(
        self,
        database: Database,
        sender: Sender | None = None,
        retry_failed: bool = False,
        imported: BatchOutput | None = None,
    ) -> None:
        """`imported` is a Batch's output, whose replies were stored just now."""
        self._database, self.sender, self._imported = database, sender, imported or BatchOutput()
        # Takes a run's key and withdraws its verdict. Only while it is set are worthless replies deleted.
        self.withdraw: Callable[[int], None] | None = None
        with database.read() as connection:
            self._answered = store.answered_requests(connection)
            self._unserved = store.unserved_runs(connection)
            if retry_failed:
                self._answered -= store.rejected_requests(connection)
        self._loaded: dict[str, Reply] = {}
        self._request_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()
        self.reused = 0

    def load(self, connection: Connection, keys: Sequence[int]) -> None:
        """One query for the next runs, in place of one for each request."""
        self._loaded = {name: Reply.from_row(row) for name, row in store.replies_of_runs(connection, keys).items()}
        self._request_locks.clear()

    def reply(self, run_key: int, request: ChatRequest) -> Reply | None:
        with self._lock:
            request_lock = self._request_locks[request.id]
        with request_lock:  # two trials with the same transcript make the same request
            if request.id in self._answered and (reply := self._stored(request.id)) is not None:
                if not request.prompt.was_cut_for(reply):
                    with self._lock:
                        self.reused += 1
                    return reply
                self._discard(run_key, request.id)
                if request.id in self._imported.replies:
                    return reply
            if request.id in self._imported.maybe_for_images and count_images(request.prompt.messages):
                reply = no_images_reply(self._imported.errors[request.id])
            elif request.id in self._imported.errors:
                raise BadReply(f"no reply: {self._imported.errors[request.id]}")
            else:
                reply = self.sender.send(request, run_key in self._unserved) if self.sender else None
            if reply is not None and not request.prompt.was_cut_for(reply):
                with self._database.write() as connection:
                    store.put_replies(connection, {request.id: (run_key, reply.row())})
                self._loaded[request.id] = reply
                self._answered.add(request.id)
            return reply

    def _discard(self, run_key: int, request: str) -> None:
        """A reply to a part of its prompt is not kept, so that it is asked for again. Earlier releases kept it."""
        if self.withdraw:
            if request not in self._imported.replies:
                self.withdraw(run_key)
            with self._database.write() as connection:
                store.delete_replies(connection, [request])

    def _stored(self, request: str) -> Reply | None:
        if request in self._loaded:
            return self._loaded[request]
        with self._database.read() as connection:
            row = store.reply_to(connection, request)
        return Reply.from_row(row) if row else None
