"""The answers to a question, and how far each of its versions agrees with people."""

from typing import Any

import pandas as pd
from scipy.special import bdtr

from atlas_core.question import Question, latest
from atlas_core.scoring.scope import Scope
from atlas_core.store.questions import asked, wordings
from atlas_core.text import counted

YES, NO, DISPUTED = "yes", "no", "disputed"
CAVEAT = (
    "People's answers were not drawn in proportion, so these counts are no accuracy over all runs; and a wording "
    "that was fitted to them will do worse on other runs. For a corrected rate, review a random sample."
)
_CHANCE = 0.05
# `said` has each labeller's answer on each run, and `people` the answer of those persons who gave one. A vote on a
# run's page is an answer too, unless that person has answered outright.
_SAID = f""",
    said AS (
        SELECT run_key, labeller, kind, finding_id IS NOT NULL AS is_yes, step, evidence, explanation
        FROM (SELECT run_key, labeller FROM valid_checks WHERE taxonomy = $taxonomy AND whole_run)
        JOIN (SELECT name AS labeller, kind FROM labellers) USING (labeller)
        LEFT JOIN (SELECT DISTINCT ON (run_key, labeller) * FROM stored_labels WHERE taxonomy = $taxonomy
                   ORDER BY position) USING (run_key, labeller)),
    by_person AS (
        SELECT run_key, labeller, is_yes FROM said WHERE kind = 'person'
        UNION ALL
        SELECT run_key, reviewer, bool_or(confirmed) FROM review_votes v
        ANTI JOIN said ON said.run_key = v.run_key AND said.labeller = v.reviewer
        WHERE taxonomy = $taxonomy GROUP BY ALL),
    people AS (
        SELECT run_key, CASE WHEN bool_and(is_yes) THEN '{YES}' WHEN bool_or(is_yes) THEN '{DISPUTED}' ELSE '{NO}' END
                   AS people
        FROM by_person WHERE $reviewer IN ('', labeller) GROUP BY ALL)"""


def answered_by_people(scope: Scope, question: Question) -> pd.DataFrame:
    """The `run_id` of each selected run that a person answered, with the answer in `people`."""
    sql = f"{_SAID} SELECT run_id, people FROM picked JOIN people USING (run_key) WHERE outcome <> 'error' ORDER BY 1"
    return scope.table(sql, taxonomy=question.taxonomy, reviewer="")


def answers(scope: Scope, question: Question, labeller: str, reviewer: str = "") -> pd.DataFrame:
    """One labeller's answers. Yes and no take turns, each in an order that is random and the same for all versions."""
    return scope.table(
        f"""{_SAID}
            SELECT run_id, system, task_id, outcome, if(is_yes, '{YES}', '{NO}') AS answer, step, evidence AS quote,
                   coalesce(explanation, text, '') AS explanation, people
            FROM picked JOIN (FROM said WHERE labeller = $labeller) USING (run_key) LEFT JOIN people USING (run_key)
            LEFT JOIN research_analyses USING (run_key, labeller)
            ORDER BY row_number() OVER (PARTITION BY is_yes ORDER BY md5($taxonomy || run_id)), is_yes DESC""",
        taxonomy=question.taxonomy,
        labeller=labeller,
        reviewer=reviewer,
    ).astype({"step": "Int64"})


def _change(right: pd.Series, earlier: pd.Series, version: int) -> dict[str, Any]:
    """Compares two versions on the runs that both answered, with an exact sign test. Each series is by run."""
    now, before = right.align(earlier, join="inner")
    if now.empty:
        return {"change": f"Not compared with v{version}: no run was answered by both and by a person."}
    fixed, broken = int((now & ~before).sum()), int((before & ~now).sum())
    counts = f"from {before.sum()} to {now.sum()} of the {counted(len(now), 'run')} that v{version} also answered"
    way = "rose" if fixed > broken else "fell"
    by_chance = 2 * bdtr(min(fixed, broken), fixed + broken, 0.5) >= _CHANCE
    change = f"Agreement {way} {counts}{': too few to rule out chance' if by_chance else ''}."
    return {"fixed": fixed, "broken": broken, "change": f"No change, {counts}." if fixed == broken else change}


def versions(scope: Scope, name: str) -> pd.DataFrame:
    """A row for each version and model, compared with the version before it: by the same model, if there is one."""
    rows: list[dict[str, Any]] = []
    seen: list[tuple[int, str, pd.Series]] = []
    failed = "SELECT count(*) AS runs FROM stored_checks WHERE labeller = $labeller AND len(failed) > 0"
    for labeller, (question, model) in asked(scope.connection).items():
        if question.name != name:
            continue
        table = answers(scope, question, labeller).set_index("run_id")
        compared = table[table.people.isin([YES, NO])]
        right = (compared.answer.astype(str) == compared.people.astype(str)).astype(bool)
        row = {"version": question.version, "labeller": labeller, "question": question.wording}
        row |= {
            "answered": len(table),
            "yes": (table.answer == YES).sum(),
            "disputed": (table.people == DISPUTED).sum(),
        }
        row |= {"compared": len(right), "agreed": right.sum(), "change": ""}
        row["failed"] = scope.table(failed, labeller=labeller).runs[0]
        for answer in (YES, NO):
            theirs = compared.people == answer
            row |= {f"people_{answer}": theirs.sum(), f"agreed_{answer}": right[theirs].sum()}
        if earlier := [each for each in seen if each[0] < question.version and not each[2].empty]:
            version, _, before = max(earlier, key=lambda each: (each[1] == model, each[0]))
            row |= _change(right, before, version)
        rows.append(row)
        seen.append((question.version, model, right))
    counts = ["answered", "yes", "failed", "compared", "agreed", "disputed"]
    counts += ["people_yes", "agreed_yes", "people_no", "agreed_no"]
    table = pd.DataFrame(rows, columns=["version", "labeller", "question", *counts, "fixed", "broken", "change"])
    table = table.astype(dict.fromkeys([*counts, "fixed", "broken"], "Int64"))
    table.attrs["note"] = CAVEAT
    return table


def latest_labeller(scope: Scope, question: Question) -> str:
    """Of the latest version with answers, the model that gave the most. Empty if there is none."""
    sql = """SELECT labeller FROM valid_checks SEMI JOIN picked USING (run_key) WHERE taxonomy = $taxonomy
             GROUP BY ALL ORDER BY count(*) DESC, labeller"""
    known = asked(scope.connection)
    used = [name for name in scope.table(sql, taxonomy=question.taxonomy).labeller if name in known]
    return str(max(used, key=lambda name: known[name][0].version, default=""))


def listing(scope: Scope) -> pd.DataFrame:
    """Each question's latest wording, and the counts of its latest `labeller`."""
    known, rows = wordings(scope.connection), []
    for question in (latest(known, name) for name in known):
        labeller = latest_labeller(scope, question)
        given = answers(scope, question, labeller).answer
        counts = [len(given), int((given == YES).sum()), len(answered_by_people(scope, question))]
        rows.append([question.name, question.wording, question.version, question.taxonomy, labeller or None, *counts])
    return pd.DataFrame(
        rows, columns=["name", "question", "version", "taxonomy", "labeller", "answered", "yes", "by_people"]
    )
