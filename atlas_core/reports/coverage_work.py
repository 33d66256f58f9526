"""Reports on the work itself: its totals, how it was assigned to operations, and its hierarchy."""

from dataclasses import replace

import pandas as pd

from atlas_core.coverage.agreement import against_published, count_similarity, labelling_agreement
from atlas_core.coverage.hierarchy import stored
from atlas_core.coverage.work import Work, selected_work
from atlas_core.errors import UsageError
from atlas_core.figures.coverage import draw_assignment
from atlas_core.figures.coverage_tasks import draw_examples, draw_hierarchy, draw_task_map
from atlas_core.reports.base import Report, Result
from atlas_core.reports.coverage_captions import describe_work, work_source
from atlas_core.reports.options import CORPUS, NO_OPTIONS, WORK, Options
from atlas_core.request import Request
from atlas_core.scoring.scope import Scope
from atlas_core.store.coverage.queries import corpora
from atlas_core.text import counted


def _corpora(scope: Scope) -> Result:
    table = pd.DataFrame(corpora(scope.connection))
    table = table.assign(default=table.preference == 1, hierarchy=table.hierarchy_method.notna())
    columns = ["corpus", "operation_set", "default", "shipped", "rated", "hierarchy", "source", "assignment"]
    return Result(table[columns], "Bodies of work", "Choose one with --corpus.", "")


def _salience(scope: Scope) -> Result:
    work = selected_work(scope)
    subtitle = f"Totals of {describe_work(work)}, with the work that is in no operation."
    notes = (f"These are {describe_work(work)}.", *work.about["notes"])
    return Result(work.totals, "Salience", subtitle, work_source(work), notes, work.about["attribution"])


def _labelling_agreement(scope: Scope) -> Result:
    subtitle = "Two independent model labellings of a random sample of O*NET's work activities, with 95% intervals."
    subtitle += " It shows how well the labels repeat, not that they are right."
    return Result(labelling_agreement(), "Agreement on operations", subtitle, "Model-labelled by Agent Atlas.")


def _assignment(scope: Scope) -> Result:
    work = selected_work(scope)
    name = "published-onet" if work.about["item"] == "task" else "published-esco"
    published = selected_work(replace(scope, request=Request(corpus=name)))
    if work.operations.name != published.operations.name or work.about["origin"] == "published":
        raise UsageError(
            f"Only a corpus computed for {published.operations.name} can be held against published counts."
        )
    data = against_published(work, published).sort_values("published_tasks", ascending=False)
    correlation, moved = count_similarity(data)
    item = work.about["item"]
    subtitle = (
        f"% of the {item}s that have an operation: {data.tasks.sum():,.0f} here, out of {describe_work(work)}, and "
        f"{data.published_tasks.sum():,} published. Rank correlation {correlation:.2f}; {moved:.0%} would have to "
        "move for the shares to match."
    )
    source = f"{work_source(work)} {published.about['source']}"
    title = f"{item.capitalize()}s in each operation, against the published counts"
    return Result(data, title, subtitle, source, tuple(work.about["notes"]), work.about["attribution"])


def _hierarchy_result(
    scope: Scope, work: Work, data: pd.DataFrame, title: str, subtitle: str, labelled: bool
) -> Result:
    source = work_source(work) if labelled else f"{work.about['source']} The groups are not the published operations."
    method = f"{work.about['hierarchy_method']} {work.about['attribution']}"
    return Result(data, title, f"{subtitle} Work: {describe_work(work)}.", source, method=method)


def _hierarchy(scope: Scope) -> Result:
    work = stored.clustered_work(scope)
    data = stored.clusters(scope, work)
    subtitle = (
        f"Bars: tasks in each of {counted(data.group_id.nunique(), 'group')}, "
        f"divided into its clusters ({len(data)} in all)."
    )
    return _hierarchy_result(scope, work, data, "Groups of tasks, found by clustering", subtitle, labelled=False)


def _task_map(scope: Scope) -> Result:
    work, labelled = stored.clustered_work(scope), scope.request.grouping == "operations"
    colour = "the operation that holds more than half of it" if labelled else "its group of clusters"
    subtitle = f"A dot is a task, near those worded like it (UMAP; the axes have no unit). Colour: {colour}."
    return _hierarchy_result(scope, work, stored.task_map(scope, work), "A map of tasks", subtitle, labelled)


def _examples(scope: Scope) -> Result:
    work, labelled = stored.clustered_work(scope), scope.request.grouping == "operations"
    subtitle = (
        f"From the clusters that hold most of each {'operation' if labelled else 'group'}, its task nearest the "
        f"cluster's median on the map."
    )
    if labelled:
        subtitle += " Counts split a task among its activities, and are rounded."
    return _hierarchy_result(scope, work, stored.examples(scope, work), "Representative tasks", subtitle, labelled)


_WHOLE_CORPUS = Options(CORPUS)  # the published counts and the hierarchy cover all of job zones 3-5
_GROUPED = _WHOLE_CORPUS.plus("grouping")
REPORTS = (
    Report("corpora", "The bodies of work that coverage can be held against.", NO_OPTIONS, _corpora),
    Report("salience", "Tasks and salience by job zone, occupation family and operation.", Options(WORK), _salience),
    Report(
        "assignment",
        "Each operation's tasks, against the published counts.",
        _WHOLE_CORPUS,
        _assignment,
        draw_assignment,
    ),
    Report(
        "assignment-agreement",
        "How two model labellings of O*NET's activities agree.",
        NO_OPTIONS,
        _labelling_agreement,
    ),
    Report("hierarchy", "Clusters of O*NET's tasks, and their groups.", _WHOLE_CORPUS, _hierarchy, draw_hierarchy),
    Report("task-map", "Each task's place on the map.", _GROUPED, _task_map, draw_task_map),
    Report("examples", "Each operation's representative tasks.", _GROUPED, _examples, draw_examples),
)
