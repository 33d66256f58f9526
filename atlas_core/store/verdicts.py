"""A labeller's check and labels on one run: how a second pass merges with the first, and how they are stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import asdict, replace

from atlas_core.records import Check, Label, Run
from atlas_core.store.rows import insert, registered, select

KEPT_LABELS = "{} stored earlier differ from the file or are not in it, and were kept: change them on the Review page"


@dataclass(frozen=True)
class Verdict:
    """All that one labeller says of one run in one taxonomy. Its labels have their finding ids."""

    check: Check
    labels: Sequence[Label] = ()


def _labels_of(run: Run, check: Check) -> list[Label]:
    return [label for label in run.labels if (label.labeller, label.taxonomy) == (check.labeller, check.taxonomy)]


def verdicts_of(run: Run) -> list[Verdict]:
    return [Verdict(check, _labels_of(run, check)) for check in run.checks]


def merge_checks(earlier: Check, later: Check) -> Check:
    """One labeller's two passes over a run, as one check. A category or step is unanswered only if both left it so.

    Answers given before the run grew count for nothing beside answers given since. A run that was drawn at random
    keeps its first draw.
    """
    if earlier == later:
        return earlier
    codes = tuple(dict.fromkeys((*earlier.codes, *later.codes)))
    passes = [check for check in (earlier, later) if set(check.codes) - set(check.failed)]
    passes = [check for check in passes if not check.stale] or passes
    answered = {code for check in passes for code in check.codes if code not in (*check.failed, *check.not_applicable)}
    not_applicable = {code for check in passes for code in check.not_applicable} - answered
    failed_steps = set.intersection(*(set(check.failed_steps) for check in passes)) if passes else set()
    drawn = earlier if earlier.random_sample else later
    return replace(
        earlier,
        codes=codes,
        not_applicable=tuple(code for code in codes if code in not_applicable),
        failed=tuple(code for code in codes if code not in answered | not_applicable),
        failed_steps=tuple(sorted(failed_steps)),
        stale=all(check.stale for check in passes or (earlier, later)),
        random_sample=drawn.random_sample,
        chance=drawn.chance,
    )


def merge_labels(earlier: Sequence[Label], later: Sequence[Label]) -> tuple[list[Label], int]:
    """The earlier labels, with a blank impact or explanation filled in, followed by the new ones.

    Also returns how many earlier labels were kept although the later pass lacks them or words them differently.
    """

    def place(label: Label) -> tuple[object, ...]:
        return label.code, label.step or (label.message, label.call)

    def content(label: Label) -> tuple[object, ...]:
        return place(label), label.impact, label.explanation

    labels, known, wanted = list(earlier), set(map(content, earlier)), set(map(content, later))
    differing = [n for n, label in enumerate(earlier) if content(label) not in wanted]
    for label in (label for label in later if content(label) not in known):
        n = next((n for n in differing if place(earlier[n]) == place(label)), None)
        if n is None:
            labels.append(label)
            continue
        impact, explanation = earlier[n].impact or label.impact, earlier[n].explanation or label.explanation
        labels[n] = replace(earlier[n], impact=impact, explanation=explanation)
        if label.impact in (None, impact) and label.explanation in ("", explanation):
            differing.remove(n)
    return labels, len(differing)


def with_verdict(run: Run, verdict: Verdict, replaces: bool) -> tuple[Run, int]:
    """The run with `verdict` replacing, or else merged into, its labeller's earlier one in that taxonomy.

    Also returns the count of kept labels from `merge_labels`.
    """
    owner = (verdict.check.labeller, verdict.check.taxonomy)
    old_check = next((check for check in run.checks if (check.labeller, check.taxonomy) == owner), None)
    old_labels = _labels_of(run, verdict.check)
    check, labels, kept = verdict.check, list(verdict.labels), 0
    if old_check and not replaces:
        check = merge_checks(old_check, check)
        labels, kept = merge_labels(old_labels, labels)
    if check == old_check and Counter(labels) == Counter(old_labels):
        return run, kept
    other_labels = (label for label in run.labels if (label.labeller, label.taxonomy) != owner)
    other_checks = (other for other in run.checks if other is not old_check)
    return replace(run, labels=(*other_labels, *labels), checks=(*other_checks, check)), kept


def remove_verdicts(connection: Connection, places: Sequence[tuple[int, str, str]]) -> None:
    """Each place is a run's key, a labeller and a taxonomy."""
    if not places:
        return
    rows = [{"run_key": key, "labeller": labeller, "taxonomy": taxonomy} for key, labeller, taxonomy in places]
    with registered(connection, "places", rows):
        for table in ("stored_labels", "stored_checks"):
            connection.execute(
                f"""DELETE FROM {table} t USING places p
                    WHERE t.run_key = p.run_key AND t.labeller = p.labeller AND t.taxonomy = p.taxonomy"""
            )


def replace_verdicts(connection: Connection, verdicts: Mapping[int, Sequence[Verdict]]) -> None:
    """By run key. Each verdict takes the place of what its labeller said of that run in its taxonomy."""
    placed = [(key, verdict) for key, of_run in verdicts.items() for verdict in of_run]
    if not placed:
        return
    remove_verdicts(connection, [(key, v.check.labeller, v.check.taxonomy) for key, v in placed])
    with registered(connection, "labelled", [{"run_key": key} for key in verdicts]):
        used = "SELECT run_key, max(position) AS top FROM stored_labels SEMI JOIN labelled USING (run_key) GROUP BY 1"
        last = {row["run_key"]: row["top"] for row in select(connection, used)}
    labels = []
    for key, verdict in placed:
        for label in verdict.labels:
            last[key] = last.get(key, -1) + 1
            labels.append({"run_key": key, "position": last[key], **asdict(label)})
    insert(connection, "stored_labels", labels)
    insert(connection, "stored_checks", [{"run_key": key, **asdict(v.check)} for key, v in placed])
