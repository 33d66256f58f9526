"""What a label table adds to the stored runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection

from atlas_core.ingest.tables.anchors import Places, has_own_steps, with_listed_steps
from atlas_core.ingest.tables.label_rows import Answer, read_answers
from atlas_core.ingest.tables.mapping import Table
from atlas_core.ingest.tables.matching import Key, doubts, match
from atlas_core.ingest.tables.options import Options
from atlas_core.ingest.tables.plan import AMBIGUOUS, NO_MATCH, Plan, Problem, stand_in
from atlas_core.records import Check, Label, Run, digest
from atlas_core.store import catalogue, table_runs
from atlas_core.store.identity import in_stored_order
from atlas_core.store.library_names import stored_aliases
from atlas_core.store.run_rows import load_runs
from atlas_core.store.verdicts import KEPT_LABELS, Verdict, with_verdict
from atlas_core.taxonomy import NO_LABEL, Taxonomy, decision_taxonomy
from atlas_core.text import counted

_MACHINES = ("judge", "rules")  # any other labeller may be a person
_SAID = {
    "blank": "{} had no code and no other answer for their run, so they count as not checked",
    "unanswered": "{} left a step blank in a run that was otherwise labelled; such a step counts as unanswered",
    "kept": KEPT_LABELS,
    "listed": "{} without a transcript have only the steps that tables list; a `steps` column gives their number",
    "renamed": "{} whose run_id is not stored were matched by their other columns",
}


def _gives_an_answer(answer: Answer) -> bool:
    return bool(answer.code or answer.failed or answer.failed_codes)


def _verdict(run: Run, places: Places, answers: Sequence[Answer], taxonomy: Taxonomy, random: bool) -> Verdict:
    """From one labeller's rows on one run."""
    labels: dict[Label, None] = {}
    answered, silent = set[int | None](), set[int | None]()
    for a in answers:
        message, call, step = places.of(a.step, a.message, a.call)
        (answered if a.code and not a.failed else silent).add(step)
        if a.code not in ("", NO_LABEL) and not a.failed:
            finding = a.finding_id or digest([run.run_id, a.labeller, message, call, a.step, a.code, a.note], 12)
            found = (a.impact, a.note, a.evidence, a.rule, message, call, step, finding)
            labels[Label(a.labeller, a.taxonomy, a.code, *found)] = None

    def listed(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(code for a in answers for code in getattr(a, field)))

    codes = tuple(dict.fromkeys((*(listed("looked_for") or taxonomy.codes), *(label.code for label in labels))))
    drawn = [a.random_sample for a in answers if a.random_sample is not None]
    random = all(drawn) if drawn else random
    check = Check(
        answers[0].labeller,
        taxonomy.name,
        codes,
        version=next((a.version for a in answers if a.version), "1"),
        not_applicable=listed("not_applicable"),
        failed=listed("failed_codes") or (() if answered else codes),
        stale=any(a.stale for a in answers),
        random_sample=random,
        chance=next((a.chance for a in answers if a.chance and random), None),
        failed_steps=tuple(sorted(step for step in silent - answered if step and answered)),
    )
    return Verdict(check, list(labels))


class _Labelling:
    def __init__(self, connection: Connection, table: Table, options: Options) -> None:
        self.options, self.plan, self.counts = options, Plan(), Counter[str]()
        stored, taxonomies = catalogue.stored_labellers(connection), catalogue.stored_taxonomies(connection)
        decisions = decision_taxonomy()  # ours, but stored only with an aware judge's labels
        known = {decisions.name: decisions} | taxonomies
        self.answers, self.plan.taxonomies, self.labellers = read_answers(table, options, known, stored)
        used = (answer.taxonomy for answers in self.answers.values() for answer in answers)
        if decisions.name not in taxonomies and decisions.name in used:
            self.plan.taxonomies.append(decisions)
        self.taxonomies = taxonomies | {taxonomy.name: taxonomy for taxonomy in self.plan.taxonomies}
        self.used: set[str] = set()

    def labelled(self, run: Run, key: Key) -> Run:
        answers, groups = self.answers[key], defaultdict(list)
        for answer in answers:
            groups[answer.labeller, answer.taxonomy].append(answer)
        run = with_listed_steps(run, answers)
        places = Places(run)
        self.counts["listed"] += bool(run.steps) and not has_own_steps(run) and not any(a.steps for a in answers)
        for (labeller, taxonomy), rows in groups.items():
            if not any(map(_gives_an_answer, rows)):
                self.counts["blank"] += len(rows)
                continue
            try:
                verdict = _verdict(run, places, rows, self.taxonomies[taxonomy], self.options.random_sample)
            except LookupError as error:
                self.plan.problems.append(Problem(rows[0].line, "no such step", f"{labeller} on {key}", str(error)))
                continue
            run, kept = with_verdict(run, verdict, self.labellers[labeller].kind in _MACHINES)
            blanks = sum(not _gives_an_answer(a) for a in rows) if verdict.check.failed_steps else 0
            self.counts.update(kept=kept, unanswered=blanks, labels=len(verdict.labels), checks=1)
            self.counts.update(failed=bool(verdict.check.failed))
            self.used.add(labeller)
        return run

    def finished(self) -> Plan:
        plan, counts = self.plan, self.counts
        plan.labellers = [self.labellers[name] for name in sorted(self.used)]
        failed = f" ({counts['failed']:,} failed)" * bool(counts["failed"])
        plan.brought = (
            f"{counted(counts['labels'], 'label')} and {counted(counts['checks'], 'check')}{failed} "
            f"by {counted(len(self.used), 'labeller')}"
        )
        nouns: Mapping[str, str] = {"kept": "label", "listed": "run", "renamed": "run"}
        plan.notes += [text.format(counted(counts[k], nouns.get(k, "row"))) for k, text in _SAID.items() if counts[k]]
        if unsaid := [labeller.name for labeller in plan.labellers if labeller.kind == "other"]:
            plan.notes.append(
                f"it does not say what {', '.join(unsaid[:3])}{', ...' * (len(unsaid) > 3)} is; "
                "say so with --person NAME or --constant kind=judge"
            )
        return plan


def plan_labels(connection: Connection, table: Table, options: Options, digested: str, collection: str | None) -> Plan:
    work = _Labelling(connection, table, options)
    plan, keys = work.plan, []
    for key, answers in work.answers.items():
        if any(map(_gives_an_answer, answers)):
            keys.append(key)
        else:
            work.counts["blank"] += len(answers)
    names = {name for key in keys for name in (key.task_id, key.run_id) if name}
    candidates = table_runs.candidates(connection, names)
    matches = match(keys, candidates, stored_aliases(connection))
    doubtful = doubts(matches, candidates, one_row_each=False)
    stored = load_runs(connection, [found[0]["run_key"] for key, found in matches.items() if len(found) == 1])
    runs: dict[int, Run] = {}
    for key in keys:
        line, found = work.answers[key][0].line, matches[key]
        if key in doubtful:
            plan.problems.append(Problem(line, AMBIGUOUS, str(key), doubtful[key]))
        elif found:
            run_key = found[0]["run_key"]
            runs[run_key] = work.labelled(runs.get(run_key, stored[run_key]), key)
            work.counts["renamed"] += key.run_id not in (None, found[0]["run_id"], found[0]["table_run"])
            plan.collections.update(found[0]["collections"])
        elif options.create_runs:
            plan.new.append(work.labelled(stand_in(key, table, digested, collection, key.run_id), key))
        else:
            plan.problems.append(Problem(line, NO_MATCH, str(key), "import its log first, or give --create-runs"))
    plan.changed = {key: run for key, run in runs.items() if in_stored_order(run) != stored[key]}
    plan.unchanged = len(runs) - len(plan.changed) if work.used else 0
    return work.finished()
