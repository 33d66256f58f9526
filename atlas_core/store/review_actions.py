"""What reviewers do: labelling, finishing, undoing, and confirming findings."""

import msgspec
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.errors import UsageError
from atlas_core.importers.extras import Closing, UndoState
from atlas_core.records import Check, Impact, Label, digest
from atlas_core.store import catalogue
from atlas_core.store.review_queues import update_sample
from atlas_core.store.rows import Row, insert, select
from atlas_core.store.verdicts import Verdict, merge_checks, remove_verdicts, replace_verdicts
from atlas_core.taxonomy import Taxonomy

_REVIEWERS_ROWS = "run_key = $key AND labeller = $reviewer AND taxonomy = $taxonomy"
_REVIEWERS_ACTIONS = "run_key = $key AND reviewer = $reviewer AND taxonomy = $taxonomy"


class AlreadyApplied(UsageError):
    """An action with this id was applied before. Nothing was changed."""


def claim_action(connection: Connection, action_id: str) -> None:
    """Call it in the action's own transaction, so that both are stored or neither."""
    if select(connection, "FROM applied_actions WHERE action_id = ?", [action_id]):
        raise AlreadyApplied(f"The action {action_id!r} was applied before.")
    insert(connection, "applied_actions", [{"action_id": action_id}])


def reviewable_key(connection: Connection, run_id: str) -> int:
    key = catalogue.run_key(connection, run_id)
    if not select(connection, "SELECT 1 FROM stored_runs WHERE run_key = ? AND has_transcript", [key]):
        raise UsageError(f"The run {run_id!r} has no transcript to review. Import or fetch it first.")
    return key


def _undo_state(action: Row) -> UndoState:
    return msgspec.json.decode(action["earlier"], type=UndoState)


def _as_json(state: UndoState) -> str:
    return msgspec.json.encode(state).decode()


def record_action(
    connection: Connection,
    kind: str,
    key: int,
    reviewer: str,
    taxonomy: str = "",
    queue: int | None = None,
    note: str = "",
    earlier: UndoState | None = None,
) -> None:
    connection.execute(
        "INSERT INTO review_actions SELECT coalesce(max(number), 0) + 1, ?, ?, ?, ?, ?, ?, ? FROM review_actions",
        [reviewer, taxonomy, key, queue, kind, note, _as_json(earlier or UndoState())],
    )


class RunReview:
    """One reviewer's work on one run, read and changed within a single transaction."""

    def __init__(self, connection: Connection, reviewer: str, taxonomy: Taxonomy, key: int, queue: int | None) -> None:
        self._connection, self._reviewer, self._taxonomy = connection, reviewer, taxonomy
        self._key, self._queue = key, queue
        self._names = {"key": key, "reviewer": reviewer, "taxonomy": taxonomy.name}
        labels = f"SELECT * EXCLUDE (run_key, position) FROM stored_labels WHERE {_REVIEWERS_ROWS} ORDER BY position"
        self.labels = [Label(**row) for row in select(connection, labels, self._names)]
        checks = select(
            connection, f"SELECT * EXCLUDE (run_key) FROM stored_checks WHERE {_REVIEWERS_ROWS}", self._names
        )
        check = msgspec.convert(checks[0], Check) if checks else None
        closed = f"FROM review_actions WHERE {_REVIEWERS_ACTIONS} AND kind IN ('finish', 'pass') ORDER BY number"
        self._finishes = select(connection, closed, self._names)
        unfinished = check and not self._finishes and set(check.failed) == set(check.codes)
        self._check = None if unfinished else check

    def _save(self) -> None:
        if not (self._check or self.labels):
            remove_verdicts(self._connection, [(self._key, self._reviewer, self._taxonomy.name)])
            return
        # A labelled category that no finished check covers is stored as failed, so that no rate counts it.
        check = self._check or Check(self._reviewer, self._taxonomy.name, ())
        if open_codes := tuple(dict.fromkeys(label.code for label in self.labels if label.code not in check.codes)):
            check = merge_checks(check, replace(check, codes=open_codes, failed=open_codes))
        replace_verdicts(self._connection, {self._key: [Verdict(check, self.labels)]})

    def _record(self, kind: str, earlier: UndoState | None = None, note: str = "") -> None:
        who = (self._key, self._reviewer, self._taxonomy.name, self._queue)
        record_action(self._connection, kind, *who, note, earlier)

    def _pop_labels(self, code: str, step: int | None) -> tuple[Label, ...]:
        taken = tuple(label for label in self.labels if (label.code, label.step) == (code, step))
        self.labels = [label for label in self.labels if label not in taken]
        return taken

    def add_label(self, code: str, step: int | None, impact: Impact | None, note: str | None) -> None:
        """An earlier label of the same step and category keeps its impact or note where None is given."""
        if code not in self._taxonomy.codes:
            raise UsageError(f"{self._taxonomy.name} has no code {code!r}. It has: {', '.join(self._taxonomy.codes)}.")
        at = "SELECT message, call FROM stored_steps WHERE run_key = ? AND number = ?"
        anchors = [{}] if step is None else select(self._connection, at, [self._key, step])
        if not anchors:
            raise UsageError(f"That run has no step {step}. Give none to mark the run as a whole.")
        run_id = select(self._connection, "SELECT run_id FROM stored_runs WHERE run_key = ?", [self._key])[0]["run_id"]
        finding = digest([run_id, self._reviewer, self._taxonomy.name, code, step], 12)
        if earlier := next((x for x in self.labels if (x.code, x.step) == (code, step)), None):
            if impact in (None, earlier.impact) and note in (None, earlier.explanation):
                return
            impact, note = impact or earlier.impact, earlier.explanation if note is None else note
        owner = (self._reviewer, self._taxonomy.name)
        label = Label(*owner, code, impact or "partial", note or "", step=step, finding_id=finding)
        self._record("mark", UndoState(finding, self._pop_labels(code, step)))
        self.labels.append(replace(label, **anchors[0]))
        self._save()

    def remove_label(self, code: str, step: int | None) -> None:
        if taken := self._pop_labels(code, step):
            self._record("unmark", UndoState(removed=taken))
            self._save()

    def skip(self, note: str) -> None:
        self._record("skip", note=note)

    def close(self, judged: bool, note: str) -> None:
        """Finishes the review, which checks the run for every category, or records that it cannot be judged."""
        last_note = (
            f"SELECT arg_max(note, number) AS note FROM review_actions WHERE {_REVIEWERS_ACTIONS} AND note <> ''"
        )
        note = note or select(self._connection, last_note, self._names)[0]["note"] or ""
        earlier = UndoState(check=self._check)
        repeated = next((row for row in self._finishes if row["queue"] == self._queue), None)
        if repeated:  # reopened, in a second tab, or grown: a run has one finish in a queue
            earlier, old = (
                _undo_state(repeated),
                Closing(repeated["number"], repeated["kind"] == "finish", repeated["note"]),
            )
            grown = self._check and self._check.stale
            earlier = replace(earlier, replaced=() if grown else (*earlier.replaced, old))
        self._record("finish" if judged else "pass", earlier, note)
        if repeated:
            self._connection.execute("DELETE FROM review_actions WHERE number = ?", [repeated["number"]])
        self._set_verdict(judged, repeated is not None)

    def _set_verdict(self, judged: bool, repeated: bool) -> None:
        codes = self._taxonomy.codes
        closing = Check(self._reviewer, self._taxonomy.name, codes, failed=() if judged else codes)
        if self._check is None:
            self._check = closing
        elif judged:
            self._check = merge_checks(self._check, closing)
        elif repeated or self._check.stale:
            # "Cannot judge" takes back one's own finish in this queue, but not a valid verdict given elsewhere.
            self._check = merge_checks(replace(self._check, failed=self._check.codes, stale=False), closing)
        self._save()
        update_sample(self._connection, self._reviewer, self._taxonomy.name)

    def _restore_closing(self, action: Row, earlier: UndoState) -> None:
        """Puts back the finish that this one replaced, in its old place unless an import has numbered them anew."""
        *older, old = earlier.replaced
        taken = select(self._connection, "FROM review_actions WHERE number = ?", [old.number])
        number, kind = (
            action["number"] if taken else min(old.number, action["number"]),
            "finish" if old.judged else "pass",
        )
        self._connection.execute(
            "UPDATE review_actions SET number = ?, kind = ?, note = ?, earlier = ? WHERE number = ?",
            [number, kind, old.note, _as_json(replace(earlier, replaced=tuple(older))), action["number"]],
        )
        if kind != action["kind"] and not (self._check and self._check.stale):
            self._set_verdict(old.judged, repeated=True)

    def undo(self, action: Row) -> None:
        earlier = _undo_state(action)
        if earlier.replaced:
            self._restore_closing(action, earlier)
            return
        self._connection.execute("DELETE FROM review_actions WHERE number = ?", [action["number"]])
        self.labels = [label for label in self.labels if label.finding_id != earlier.added]
        self.labels += [label for label in earlier.removed if label not in self.labels]
        if action["kind"] in ("finish", "pass"):
            later = [row for row in self._finishes if row["number"] > action["number"]]
            if later:  # finished in another queue since, which still stands
                update = "UPDATE review_actions SET earlier = ? WHERE number = ?"
                before = replace(_undo_state(later[0]), check=earlier.check)
                self._connection.execute(update, [_as_json(before), later[0]["number"]])
                self._check = self._check and replace(self._check, random_sample=False, chance=None)
            else:
                grown = bool(self._check and self._check.stale)
                self._check = earlier.check and replace(earlier.check, stale=earlier.check.stale or grown)
        self._save()
        update_sample(self._connection, self._reviewer, self._taxonomy.name)


def last_action(connection: Connection, reviewer: str, queue: int | None) -> Row | None:
    """Its `identity` tells it from a later action, which may be given the same number."""
    found = select(
        connection,
        """SELECT a.*, run_id, md5(a::VARCHAR) AS identity
           FROM review_actions a JOIN stored_runs USING (run_key)
           WHERE reviewer = ? AND queue IS NOT DISTINCT FROM ? AND kind <> 'reveal' ORDER BY number DESC LIMIT 1""",
        [reviewer, queue],
    )
    return found[0] if found else None


def has_finding(connection: Connection, key: int, label: Label) -> bool:
    query = "FROM stored_labels WHERE (run_key, labeller, finding_id, code) = (?, ?, ?, ?)"
    return bool(select(connection, query, [key, label.labeller, label.finding_id, label.code]))


def put_vote(connection: Connection, key: int, reviewer: str, label: Label, confirmed: bool | None) -> None:
    """None takes the vote back."""
    vote = {"run_key": key, "reviewer": reviewer, "labeller": label.labeller, "finding_id": label.finding_id}
    connection.execute(f"DELETE FROM review_votes WHERE {' AND '.join(f'{name} = ${name}' for name in vote)}", vote)
    if confirmed is not None:
        about = {"taxonomy": label.taxonomy, "code": label.code, "confirmed": confirmed}
        insert(connection, "review_votes", [vote | about])
        record_action(connection, "reveal", key, reviewer)
