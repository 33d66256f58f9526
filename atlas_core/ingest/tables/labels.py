"""What a label table adds to the stored runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.ingest.options import ImportOptions
from atlas_core.ingest.tables.anchors import Positions, has_own_steps, with_listed_steps
from atlas_core.ingest.tables.changes import AMBIGUOUS, NO_MATCH, Problem, TableChanges, placeholder_run
from atlas_core.ingest.tables.label_rows import LabelRow, read_label_rows
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import RowKey, ambiguous_matches, first_three, match
from atlas_core.ingest.tables.options import Options
from atlas_core.records import Check, Label, Run, digest
from atlas_core.store import catalogue, table_runs
from atlas_core.store.identity import in_stored_order
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.run_rows import load_runs
from atlas_core.store.verdicts import KEPT_LABELS, Verdict, with_verdict
from atlas_core.taxonomy import NO_LABEL, Taxonomy, decision_taxonomy
from atlas_core.text import counted

_REPLACING_KINDS = ("judge", "rules")  # the labels of any other kind may be a person's, so they are only added to
_NOTES = {
    "blank": "{} had no code and no other answer for their run, so they count as not checked",
    "unanswered": "{} left a step blank in a run that was otherwise labelled; such a step counts as unanswered",
    "kept": KEPT_LABELS,
    "listed": "{} without a transcript have only the steps that tables list; a `steps` column gives their number",
    "renamed": "{} whose run_id is not stored were matched by their other columns",
}


def _gives_an_answer(row: LabelRow) -> bool:
    return bool(row.code or row.failed or row.failed_codes)


def _verdict(run: Run, positions: Positions, rows: Sequence[LabelRow], taxonomy: Taxonomy, random: bool) -> Verdict:
    """The check and labels that one labeller's rows give for one run."""
    labels: dict[Label, None] = {}
    answered, unanswered = set[int | None](), set[int | None]()
    for row in rows:
        message, call, step = positions.of(row.step, row.message, row.call)
        (answered if row.code and not row.failed else unanswered).add(step)
        if row.code not in ("", NO_LABEL) and not row.failed:
            identity = [run.run_id, row.labeller, message, call, row.step, row.code, row.note]
            finding = row.finding_id or digest(identity, 12)
            found = (row.impact, row.note, row.evidence, row.rule, message, call, step, finding)
            labels[Label(row.labeller, row.taxonomy, row.code, *found)] = None

    def listed(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(code for row in rows for code in getattr(row, field)))

    codes = tuple(dict.fromkeys((*(listed("looked_for") or taxonomy.codes), *(label.code for label in labels))))
    drawn = [row.random_sample for row in rows if row.random_sample is not None]
    random = all(drawn) if drawn else random
    check = Check(
        rows[0].labeller,
        taxonomy.name,
        codes,
        version=next((row.version for row in rows if row.version), "1"),
        not_applicable=listed("not_applicable"),
        failed=listed("failed_codes") or (() if answered else codes),
        stale=any(row.stale for row in rows),
        random_sample=random,
        chance=next((row.chance for row in rows if row.chance and random), None),
        failed_steps=tuple(sorted(step for step in unanswered - answered if step and answered)),
    )
    return Verdict(check, list(labels))


class _LabelPlanner:
    def __init__(self, connection: Connection, table: Table, options: Options) -> None:
        self.options, self.changes, self.counts = options, TableChanges(), Counter[str]()
        stored, taxonomies = catalogue.stored_labellers(connection), catalogue.stored_taxonomies(connection)
        decisions = decision_taxonomy()  # ours, but stored only with an aware judge's labels
        known = {decisions.name: decisions} | taxonomies
        self.rows, self.changes.taxonomies, self.labellers = read_label_rows(table, options, known, stored)
        used = (row.taxonomy for rows in self.rows.values() for row in rows)
        if decisions.name not in taxonomies and decisions.name in used:
            self.changes.taxonomies.append(decisions)
        self.taxonomies = taxonomies | {taxonomy.name: taxonomy for taxonomy in self.changes.taxonomies}
        self.used: set[str] = set()

    def with_labels(self, run: Run, key: RowKey) -> Run:
        all_rows, groups = self.rows[key], defaultdict(list)
        for row in all_rows:
            groups[row.labeller, row.taxonomy].append(row)
        run = with_listed_steps(run, all_rows)
        positions = Positions(run)
        self.counts["listed"] += bool(run.steps) and not has_own_steps(run) and not any(row.steps for row in all_rows)
        for (labeller, taxonomy), rows in groups.items():
            if not any(map(_gives_an_answer, rows)):
                self.counts["blank"] += len(rows)
                continue
            try:
                verdict = _verdict(run, positions, rows, self.taxonomies[taxonomy], self.options.random_sample)
            except LookupError as error:
                self.changes.problems.append(Problem(rows[0].line, "no such step", f"{labeller} on {key}", str(error)))
                continue
            run, kept = with_verdict(run, verdict, self.labellers[labeller].kind in _REPLACING_KINDS)
            blanks = sum(not _gives_an_answer(row) for row in rows) if verdict.check.failed_steps else 0
            self.counts.update(kept=kept, unanswered=blanks, labels=len(verdict.labels), checks=1)
            self.counts.update(failed=bool(verdict.check.failed))
            self.used.add(labeller)
        return run

    def finish(self) -> TableChanges:
        changes, counts = self.changes, self.counts
        changes.labellers = [self.labellers[name] for name in sorted(self.used)]
        failed = f" ({counts['failed']:,} failed)" if counts["failed"] else ""
        changes.contents = (
            f"{counted(counts['labels'], 'label')} and {counted(counts['checks'], 'check')}{failed} "
            f"by {counted(len(self.used), 'labeller')}"
        )
        nouns: Mapping[str, str] = {"kept": "label", "listed": "run", "renamed": "run"}
        changes.notes += [
            text.format(counted(counts[k], nouns.get(k, "row"))) for k, text in _NOTES.items() if counts[k]
        ]
        if of_unknown_kind := [labeller.name for labeller in changes.labellers if labeller.kind == "other"]:
            changes.notes.append(
                f"it does not say what {first_three(of_unknown_kind)} is; "
                "say so with --person NAME or --constant kind=judge"
            )
        return changes


def plan_labels(connection: Connection, table: Table, file_digest: str, options: ImportOptions) -> TableChanges:
    planner = _LabelPlanner(connection, table, options.tables)
    changes, keys = planner.changes, []
    for key, rows in planner.rows.items():
        if any(map(_gives_an_answer, rows)):
            keys.append(key)
        else:
            planner.counts["blank"] += len(rows)
    names = {name for key in keys for name in (key.task_id, key.run_id) if name}
    candidates = table_runs.candidates(connection, names)
    matches = match(keys, candidates, stored_aliases(connection))
    ambiguous = ambiguous_matches(matches, candidates, one_row_each=False)
    stored = load_runs(connection, [found[0]["run_key"] for key, found in matches.items() if len(found) == 1])
    runs: dict[int, Run] = {}
    for key in keys:
        line, found = planner.rows[key][0].line, matches[key]
        if key in ambiguous:
            changes.problems.append(Problem(line, AMBIGUOUS, str(key), ambiguous[key]))
        elif found:
            run_key = found[0]["run_key"]
            runs[run_key] = planner.with_labels(runs.get(run_key, stored[run_key]), key)
            planner.counts["renamed"] += key.run_id not in (None, found[0]["run_id"], found[0]["table_run_id"])
            sized = (row for row in planner.rows[key] if row.frame_runs)
            changes.frame_sizes |= {(row.labeller, row.taxonomy, run_key): row.frame_runs or 0 for row in sized}
            changes.matched.add(run_key)
            changes.collections.update(found[0]["collections"])
        elif options.tables.create_runs:
            placeholder = placeholder_run(key, table, file_digest, options.collection, key.run_id)
            changes.new.append(planner.with_labels(placeholder, key))
        else:
            changes.problems.append(Problem(line, NO_MATCH, str(key), "import its log first, or give --create-runs"))
    changes.changed = {key: run for key, run in runs.items() if in_stored_order(run) != stored[key]}
    changes.unchanged = len(runs) - len(changes.changed) if planner.used else 0
    return planner.finish()
