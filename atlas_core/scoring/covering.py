"""Which labellers can speak for all of a system's runs, and which of them is best."""

from collections.abc import Sequence

import pandas as pd

from atlas_core.records import Labeller
from atlas_core.scoring.frames import first_note
from atlas_core.scoring.lookup import labeller_named
from atlas_core.scoring.scope import KEYS, Scope
from atlas_core.stats.estimators import MIN_TASKS

FULL, SAMPLE = "in full", "by a random sample"
SLACK = 0.05  # the share of runs that a sample may have been unable to draw, or that may have been picked by hand
# Labellers that are never a default: it was shown how the run ended, they are often wrong, or they test one thing.
_SHOWN_THE_OUTCOME = "aware judge with evidence "
_NOT_BY_DEFAULT = ("hints", "outcome-only", "benchmark")


def is_lower_bound(labeller: Labeller) -> bool:
    """True for rules, which miss much. The baseline `outcome-only` guesses from the outcome, so it bounds nothing."""
    return labeller.kind == "rules" and labeller.name != "outcome-only"


def default_rank(labeller: Labeller) -> int | None:
    """Lower is better, and None is never a default."""
    if labeller.name in _NOT_BY_DEFAULT or labeller.name.startswith(_SHOWN_THE_OUTCOME):
        return None
    if labeller.kind == "judge":
        return 1 if labeller.aware else 2
    return 0 if labeller.kind == "person" else 3 if labeller.name == "rules" else 4


def labeller_cover(scope: Scope, taxonomies: Sequence[str], run_filter: str) -> pd.DataFrame:
    """A row for each system, and each labeller that checked one of its runs that pass the SQL condition `run_filter`.

    runs, checked: the system's runs that pass, and those of them that got a whole answer.
    codes: how many of the taxonomies' categories the labeller looked for.
    random: its random checks could have been any of the runs. A sample of failures alone is not.
    even: all that it checked can be averaged without weights.
    cover: `FULL`, `SAMPLE` for a random one on enough tasks to give an interval, or empty.
    """
    table = scope.table(
        f""", counted AS (SELECT system_no, run_key, task, outcome FROM numbered WHERE {run_filter}),
            seen AS (SELECT run_key, labeller, bool_and(random_sample) AS drawn, 1 / coalesce(min(chance), 1) AS weight,
                            sum(len(codes)) AS codes
                     FROM valid_checks SEMI JOIN counted USING (run_key)
                     WHERE whole_run AND taxonomy IN $taxonomies GROUP BY ALL),
            totals AS (SELECT system_no, labeller, count(*) AS checked, max(codes)::INT AS codes,
                              avg(weight) FILTER (drawn) AS mean_weight
                       FROM counted JOIN seen USING (run_key) GROUP BY ALL),
            sizes AS (SELECT system_no, count(*) AS runs FROM counted GROUP BY ALL),
            sampled AS (FROM totals JOIN sizes USING (system_no) WHERE checked < runs AND mean_weight IS NOT NULL),
            frames AS (SELECT DISTINCT labeller, run_key, true AS framed FROM sampling_frames
                       WHERE taxonomy IN $taxonomies),
            reach AS (
                SELECT *, bool_or(drawn) OVER (PARTITION BY system_no, labeller, outcome)
                          AND (framed OR count(framed) OVER (PARTITION BY system_no, labeller) = 0) AS reached
                FROM counted JOIN sampled USING (system_no)
                LEFT JOIN (SELECT run_key, labeller, drawn, weight FROM seen) USING (run_key, labeller)
                LEFT JOIN frames USING (run_key, labeller)),
            samples AS (
                SELECT system_no, labeller, count(DISTINCT task) FILTER (drawn) AS sampled_tasks,
                       avg((reached IS TRUE)::INT) >= 1 - {SLACK} AS fair, avg(1 - drawn::INT) AS by_hand,
                       -- Luck alone can give a rare outcome half its share. It matters if weights would move a rate.
                       max(weight) FILTER (drawn) > 2 * min(weight) FILTER (drawn)
                           AND avg(abs(weight / mean_weight - 1)) FILTER (drawn) / 2 > 2 * {SLACK} AS lopsided
                FROM reach GROUP BY ALL)
            SELECT {KEYS}, labeller, runs, checked, codes, coalesce(sampled_tasks, 0) AS sampled_tasks,
                   fair IS TRUE AS random,
                   checked >= (1 - {SLACK}) * runs OR (fair AND by_hand <= {SLACK} AND NOT lopsided) IS TRUE AS even
            FROM totals JOIN sizes USING (system_no) JOIN system_names USING (system_no)
            LEFT JOIN samples USING (system_no, labeller) ORDER BY system_no, labeller""",
        taxonomies=tuple(taxonomies),
    )
    enough = table.random & (table.pop("sampled_tasks") >= MIN_TASKS)
    return table.assign(cover=first_note({FULL: table.checked == table.runs, SAMPLE: enough}))


def ranked_labellers(scope: Scope, taxonomies: Sequence[str], run_filter: str) -> pd.DataFrame:
    """The rows of `labeller_cover` whose labeller may be a default, with its `kind` and `lower_bound`.

    The best comes first: a person, a judge that was shown the categories, a blind one, the rules, other labels.
    """
    table = labeller_cover(scope, taxonomies, run_filter)
    labellers = [labeller_named(scope, name) for name in table.labeller]
    table = table.assign(
        kind=[labeller.kind for labeller in labellers],
        lower_bound=[is_lower_bound(labeller) for labeller in labellers],
        rank=[default_rank(labeller) for labeller in labellers],
    ).dropna(subset="rank")
    return table.sort_values(["rank", "checked", "labeller"], ascending=[True, False, True], ignore_index=True)


def covering_labellers(scope: Scope, taxonomies: Sequence[str], run_filter: str) -> pd.DataFrame:
    """The rows of `ranked_labellers` that cover their system."""
    table = ranked_labellers(scope, taxonomies, run_filter)
    return table[table.cover != ""].reset_index(drop=True)
