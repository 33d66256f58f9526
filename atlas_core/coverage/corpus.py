"""A body of real work, as read from a download."""

from dataclasses import dataclass

import pandas as pd

KNOWLEDGE_WORK_ZONES = (3, 4, 5)  # as in Hua et al.; store/views.sql repeats them for its views
NONE = "none"  # labelled as belonging to no operation
UNLABELLED = "unlabelled"  # has no activity, or one that the assignment lacks

# The Standard Occupational Classification's major groups: the first two digits of an occupation's code.
FAMILIES = {
    "11": "Management",
    "13": "Business and financial operations",
    "15": "Computer and mathematical",
    "17": "Architecture and engineering",
    "19": "Life, physical and social science",
    "21": "Community and social service",
    "23": "Legal",
    "25": "Educational instruction and library",
    "27": "Arts, design, entertainment, sports and media",
    "29": "Healthcare practitioners and technical",
    "31": "Healthcare support",
    "33": "Protective service",
    "35": "Food preparation and serving",
    "37": "Building and grounds cleaning and maintenance",
    "39": "Personal care and service",
    "41": "Sales",
    "43": "Office and administrative support",
    "45": "Farming, fishing and forestry",
    "47": "Construction and extraction",
    "49": "Installation, maintenance and repair",
    "51": "Production",
    "53": "Transportation and material moving",
    "55": "Military",
}


@dataclass(frozen=True)
class Corpus:
    """`tasks` has task_id, task, job_zone, family, count and salience; `links` has task_id, activity_id and title.

    An ESCO skill is its own activity, and has a row for each family that needs it, with counts that add to 1.
    """

    kind: str  # onet or esco
    tasks: pd.DataFrame
    links: pd.DataFrame
    source: str  # short enough for a figure's foot
    attribution: str
    notes: tuple[str, ...] = ()  # what a reader of its figures must know
