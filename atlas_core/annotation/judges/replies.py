"""Where replies come from: the store, and only then an endpoint."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.annotation.judges.asking import Question
from atlas_core.annotation.judges.exchange import BadReply, Reply
from atlas_core.annotation.judges.sender import Sender
from atlas_core.store import judges as store
from atlas_core.store.database import Database


class Replies:
    def __init__(
        self,
        database: Database,
        sender: Sender | None = None,
        retry_failed: bool = False,
        errors: Mapping[str, str] | None = None,
    ) -> None:
        """`errors` are the requests that a Batch could not serve, each with its cause."""
        self._database, self.sender, self._errors = database, sender, errors or {}
        with database.read() as connection:
            self._answered = store.answered_requests(connection)
            if retry_failed:
                self._answered -= store.rejected_requests(connection)
        self._at_hand: dict[str, Reply] = {}
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._guard = threading.Lock()
        self.reused = 0

    def load(self, connection: Connection, keys: Sequence[int]) -> None:
        """One query for the next runs, in place of one for each request."""
        self._at_hand = {name: Reply.from_row(row) for name, row in store.replies_of_runs(connection, keys).items()}
        self._turns.clear()

    def reply(self, run_key: int, question: Question) -> Reply | None:
        with self._guard:
            turn = self._turns[question.id]
        with turn:  # two trials that read alike make the same request
            if question.id in self._answered and (reply := self._stored(question.id)) is not None:
                with self._guard:
                    self.reused += 1
                return reply
            if question.id in self._errors:
                raise BadReply(f"no reply: {self._errors[question.id]}")
            reply = self.sender.send(question) if self.sender else None
            if reply is not None:
                with self._database.write() as connection:
                    store.put_replies(connection, {question.id: (run_key, reply.row())})
                self._at_hand[question.id] = reply
                self._answered.add(question.id)
            return reply

    def _stored(self, request: str) -> Reply | None:
        if request in self._at_hand:
            return self._at_hand[request]
        with self._database.read() as connection:
            row = store.reply_to(connection, request)
        return Reply.from_row(row) if row else None
