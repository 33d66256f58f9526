"""Audits the benchmark itself: tasks and rewards that do not measure what they claim to."""

from dataclasses import dataclass

import pandas as pd

from atlas_core.failure_modes import GRADER_BROKE
from atlas_core.labellers.measures import CONFLICTS
from atlas_core.procedure import Procedure, built_in_procedures
from atlas_core.records import SLICE
from atlas_core.scoring.frames import fill_counts
from atlas_core.scoring.scope import SLICE_KEYS, Scope
from atlas_core.store import catalogue

_TASK = f"{SLICE_KEYS}, task"
_SAME_ANSWER = f"OVER (PARTITION BY {_TASK}, variant, answer_key, answer)"
MIN_SYSTEMS = 3
KEY_BREAKS_POLICY = "key_breaks_policy"
_TESTED = [GRADER_BROKE, "no_target_passed", "some_targets_passed", "missed_and_regression", "regression"]


@dataclass(frozen=True)
class Flaw:
    name: str
    meaning: str
    checkable: str  # SQL: whether a run has the data that the test needs
    shown_by: str  # SQL: whether the run shows the flaw
    runs: str = "scored"  # the table of the runs that it is looked for in


FLAWS = {
    "do_nothing": Flaw(
        "Doing nothing passes",
        "The task expects no change and no particular statement. The runs are its successes.",
        "needs_action IS NOT NULL",
        "NOT needs_action AND passed = 1",
    ),
    "passed_without_calls": Flaw(
        "Passed with no tool call",
        "The log has no answer key, but a run passed the task without calling any tool.",
        f"turns IS NOT NULL AND count(needs_action) OVER (PARTITION BY {_TASK}) = 0",
        "tool_calls = 0 AND passed = 1",
    ),
    KEY_BREAKS_POLICY: Flaw(
        "The answer key breaks the policy",
        "The key demands an action that a clause of the policy forbids. The runs took it, or failed without it.",
        "needs_action IS NOT NULL AND procedure IN $with_clauses AND clauses_applied",
        "key_breached",
    ),
    "reward_conflict": Flaw(
        "Reward contradicts the run's own checks",
        "A run " + ", or ".join(CONFLICTS.values()) + ".",
        "answer IS NOT NULL OR reward_conflict IS NOT NULL",
        "reward_conflict IS NOT NULL",
    ),
    "unstable_reward": Flaw(
        "Same writes, different reward",
        "Finished runs made the same changes and required statements under one answer key, yet only some passed.",
        f"answer IS NOT NULL AND count(answer) OVER (PARTITION BY {_TASK}) > 1",
        f"answer IS NOT NULL AND count(DISTINCT passed) {_SAME_ANSWER} > 1",
    ),
    "early_stop": Flaw(
        "Success owed to the simulator stopping",
        "The simulated user said yes to a further change and ended the run in the same message, so it was never made.",
        "answer IS NOT NULL",
        "cut_off AND passed = 1",
    ),
    "never_passed": Flaw(
        "Nobody passes",
        f"At least {MIN_SYSTEMS} systems ran the task, and no run passed.",
        f"count(DISTINCT system) OVER (PARTITION BY {_TASK}) >= {MIN_SYSTEMS}",
        f"max(passed) OVER (PARTITION BY {_TASK}) = 0",
    ),
    "same_wrong_answer": Flaw(
        "Several models give the same “wrong” answer",
        f"At least {MIN_SYSTEMS} models failed with exactly the same changes. The key may be what is wrong.",
        f"""answer IS NOT NULL AND count(DISTINCT model) FILTER (answer IS NOT NULL)
            OVER (PARTITION BY {_TASK}) >= {MIN_SYSTEMS}""",
        f"""passed = 0 AND writes > 0 AND count(DISTINCT model) FILTER (passed = 0)
            OVER (PARTITION BY {_TASK}, variant, answer) >= {MIN_SYSTEMS}""",
    ),
    GRADER_BROKE: Flaw(
        "The grader never ran",
        "The grader's output has no test result, with no sign that the agent caused that. The source counts these "
        "runs as failures; here they are errors.",
        # A bundled run has no output, but its system's modes show that there was one.
        f"""bool_or(mode IN {_TESTED} OR run_key IN (SELECT run_key FROM stored_evidence WHERE grader_output <> ''))
            OVER (PARTITION BY {SLICE_KEYS}, system)""",
        f"mode = '{GRADER_BROKE}'",
        "graded",
    ),
    "key_changed": Flaw(
        "The answer key differs between runs",
        "Runs of one task were scored against different expected changes, as when the benchmark was revised.",
        f"answer_key IS NOT NULL AND count(answer_key) OVER (PARTITION BY {_TASK}) > 1",
        f"count(DISTINCT answer_key) OVER (PARTITION BY {_TASK}, variant) > 1",
    ),
}

AUDITED = f""",
    -- Only clauses: a key may also hold a hand-off that the user refused, but no run fails for leaving that out.
    key_breaches AS (SELECT DISTINCT run_key, rule FROM stored_labels
                     WHERE labeller = 'rules' AND fault = 'task' AND rule IN $clauses),
    graded AS (SELECT *, run_key IN (SELECT run_key FROM key_breaches) AS key_breached,
                      run_key IN (SELECT run_key FROM stored_checks WHERE labeller = 'rules' AND version <> '1')
                          AS clauses_applied  -- version 1 of the rules had no clauses
               FROM picked LEFT JOIN stored_measures USING (run_key)
               WHERE outcome IN ('success', 'failure') OR mode = '{GRADER_BROKE}'),
    scored AS (FROM graded WHERE outcome <> 'error'),
    audited AS ({
    " UNION ALL ".join(
        f'''SELECT {_TASK}, own_suite, task_id, system, run_key, run_id, reward_conflict, '{code}' AS finding,
                   ({flaw.checkable}) IS TRUE AS checkable, (checkable AND {flaw.shown_by}) IS TRUE AS shows,
                   shows OR ('{code}' = 'do_nothing' AND needs_action IS FALSE) AS task_affected FROM {flaw.runs}'''
        for code, flaw in FLAWS.items()
    )
})"""


def _procedures(scope: Scope) -> list[Procedure]:
    return [*built_in_procedures(), *catalogue.stored_procedures(scope.connection)]


def audit_parameters(scope: Scope) -> dict[str, list[str]]:
    """The values of the $parameters in `AUDITED`."""
    procedures = [procedure for procedure in _procedures(scope) if procedure.clauses]
    return {"with_clauses": [x.name for x in procedures], "clauses": [name for x in procedures for name in x.clauses]}


def _with_names(table: pd.DataFrame, *more: str) -> pd.DataFrame:
    table.insert(len(SLICE) + 1, "name", table.finding.map({code: flaw.name for code, flaw in FLAWS.items()}))
    order = table.finding.map(list(FLAWS).index)
    return table.assign(order=order).sort_values([*SLICE, "order", *more], ignore_index=True).drop(columns="order")


def audit(scope: Scope) -> pd.DataFrame:
    """For each slice and finding, the tasks that show it out of those where it could be checked."""
    table = scope.table(
        f"""{AUDITED} SELECT {SLICE_KEYS}, finding, count(DISTINCT task) FILTER (task_affected) AS tasks,
                   count(DISTINCT task) FILTER (checkable) AS tasks_checked, count_if(shows) AS runs,
                   count_if(checkable) AS runs_checked FROM audited GROUP BY ALL""",
        **audit_parameters(scope),
    )
    table = fill_counts(table, "runs", "runs_checked")
    for name in ("tasks", "runs"):
        table[name] = table[name].astype("Int64").mask(table.tasks_checked == 0)
    return _with_names(table)


def audit_tasks(scope: Scope) -> pd.DataFrame:
    """Each task behind a finding, with the runs behind it. `detail` has the kind of conflict, or the clause."""
    table = scope.table(
        f"""{AUDITED} SELECT {SLICE_KEYS}, finding, own_suite AS task_suite, task_id, count_if(shows) AS runs,
                   count(DISTINCT system) FILTER (shows) AS systems,
                   string_agg(DISTINCT reward_conflict, ', ' ORDER BY reward_conflict)
                       FILTER (finding = 'reward_conflict') AS detail,
                   string_agg(run_id, ' ' ORDER BY run_id) FILTER (shows) AS run_ids,
                   try_cast(regexp_extract(task_id, '[0-9]+$') AS BIGINT) AS number
            FROM audited WHERE task_affected GROUP BY ALL""",
        **audit_parameters(scope),
    )
    breaches = scope.table(
        f"""{AUDITED} SELECT {SLICE_KEYS}, own_suite AS task_suite, task_id, finding,
                             list(DISTINCT rule ORDER BY rule) AS clauses
            FROM audited JOIN key_breaches USING (run_key) WHERE finding = '{KEY_BREAKS_POLICY}' GROUP BY ALL""",
        **audit_parameters(scope),
    )
    wording = {name: clause.wording for each in _procedures(scope) for name, clause in each.clauses.items()}
    table = table.merge(breaches, how="left", on=[*SLICE, "task_suite", "task_id", "finding"])
    clauses = table.pop("clauses").dropna().map(lambda names: " ".join(wording[name] for name in names))
    table["detail"] = clauses.combine_first(table.detail.astype(object))
    return _with_names(fill_counts(table, "runs"), "task_suite", "number", "task_id").drop(columns="number")


def flawed(scope: Scope) -> pd.DataFrame:
    return scope.connection.execute("FROM flawed_tasks ORDER BY ALL").df()
