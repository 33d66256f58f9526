"""Loads and checks taxonomies: data files of categories with definitions, groups and a source."""

from collections import Counter
from functools import cache
from pathlib import Path

import msgspec

from atlas_core.files.toml_file import load_toml
from atlas_core.paths import DATA_DIR
from atlas_core.records import Impact, Record

DEFAULT_TAXONOMY = "agentatlas-poc"
CODING_TAXONOMY = "coding"  # the default for coding and terminal runs
FAULT_TAXONOMY = "whose-fault"  # a failed run's decisive step, under whose fault the failure is
SEARCH_TAXONOMY = "kept-searches"
QUESTION_PREFIX = "question:"  # of the taxonomy that each asked question has, with one category
NO_CAUSE = "no_cause_found"
# An extra column for the failures that no label explains, so that those do not look clean.
UNEXPLAINED = {NO_CAUSE: "Failed, no cause found"}
# Its name for coding runs. Most fail by a wrong fix, which the failure mode tells and which is no finding.
CODING_UNEXPLAINED = {NO_CAUSE: "Failed, no harmful finding"}
NO_LABEL = "none"
ARFT_TAXONOMY = "arft"  # of research runs
# ARFT's two grades. `Label.rule` keeps the grade, and the impact lets reports count either alone.
ARFT_GRADES: dict[str, Impact] = {"hit": "critical", "partial": "partial"}


class Category(Record, frozen=True):
    code: str
    name: str
    definition: str
    groups: dict[str, str] = msgspec.field(default_factory=dict)  # such as {"stage": "Ideation"}


class Taxonomy(Record, frozen=True):
    name: str
    source: str  # the credit that captions give
    categories: tuple[Category, ...]

    def __post_init__(self) -> None:
        if not self.categories:
            raise ValueError("it has no categories; add at least one")
        for code, count in Counter(self.codes).items():
            if count > 1:
                raise ValueError(f"the code {code!r} is used {count} times; give each category its own")
            if code in (*UNEXPLAINED, NO_LABEL, ""):
                raise ValueError(f"the code {code!r} is reserved; choose another")

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(category.code for category in self.categories)


def holds_findings(taxonomy: str) -> bool:
    """Whether its labels say what the agent did wrong. Other labels explain no failure, and more is not worse."""
    others = ("control-decisions", SEARCH_TAXONOMY, FAULT_TAXONOMY)
    return taxonomy not in others and not taxonomy.startswith(QUESTION_PREFIX)


def load_taxonomy(path: Path) -> Taxonomy:
    layout = "`name`, `source` and one [[categories]] table (`code`, `name`, `definition`) for each category"
    return load_toml(path, Taxonomy, layout)


@cache
def built_in_taxonomies() -> dict[str, Taxonomy]:
    loaded = map(load_taxonomy, sorted((DATA_DIR / "taxonomies").glob("*.toml")))
    return {taxonomy.name: taxonomy for taxonomy in loaded}


@cache
def decision_taxonomy() -> Taxonomy:
    """Not among the built-in taxonomies: a database gets it only with an aware judge's labels."""
    return load_taxonomy(DATA_DIR / "prompts" / "control-decisions.toml")


@cache
def fault_taxonomy() -> Taxonomy:
    """Not among the built-in taxonomies: a database gets it only with the labels of the judge with evidence."""
    return load_taxonomy(DATA_DIR / "prompts" / f"{FAULT_TAXONOMY}.toml")
