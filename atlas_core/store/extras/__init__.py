"""Reads and merges what an export holds beside its runs. `importers/extras.py` has the records."""

from typing import NamedTuple


class ExtraTable(NamedTuple):
    """A table whose rows travel on their run's line as they are."""

    name: str
    identity: tuple[str, ...]  # beside the run's key
    noun: tuple[str, str]
    follows_check: bool = False  # it explains a labeller's check, so it is replaced along with that check


# By the field of `RunExtras`.
EXTRA_TABLES = {
    "votes": ExtraTable("review_votes", ("reviewer", "labeller", "finding_id"), ("vote", "votes")),
    "failures": ExtraTable("judge_failures", ("labeller", "taxonomy"), ("judge's failure", "judges' failures"), True),
    "unmapped": ExtraTable("judge_unmapped", ("labeller", "taxonomy"), ("unmapped finding", "unmapped findings"), True),
    "analyses": ExtraTable("research_analyses", ("labeller",), ("analysis", "analyses"), True),
    "table_outcomes": ExtraTable("joined_outcomes", (), ("outcome from a table", "outcomes from tables")),
}
