"""Reads ESCO's CSV download. It has no ratings, so each skill counts once."""

import numpy as np
import pandas as pd

from atlas_core.coverage.corpus import Corpus
from atlas_core.coverage.download import Download
from atlas_core.errors import InputError
from atlas_core.files.sheets import Layout
from atlas_core.text import counted

# The download's "collections" repeat some skills and occupations, under a further column.
_COLLECTION = ("broaderConceptUri",)
SKILLS = Layout("ESCO skills", {"conceptUri": (), "skillType": (), "preferredLabel": ()}, unless=_COLLECTION)
OCCUPATIONS = Layout("ESCO occupations", {"conceptUri": (), "iscoGroup": ()}, unless=_COLLECTION)
RELATIONS = Layout("ESCO occupation-skill relations", {"occupationUri": (), "relationType": (), "skillUri": ()})
LAYOUTS = (SKILLS, OCCUPATIONS, RELATIONS)
_KNOWLEDGE_WORK = {"1": "Managers", "2": "Professionals", "3": "Technicians and associate professionals"}


def _major_groups(download: Download) -> pd.Series:
    """By occupation, the first digit of its ISCO code."""
    sheet = download.needed(OCCUPATIONS)
    codes = sheet.ids("iscoGroup").astype(str)
    sheet.refuse_any(~codes.str.len().between(3, 4), "iscoGroup", "is not an ISCO code. Write its four digits")
    # A spreadsheet drops the leading 0 of the armed forces' codes, which would make them managers.
    table = sheet.rows.assign(iscoGroup=codes.str.zfill(4))
    return sheet.once_each(table, ["conceptUri"], "conceptUri").set_index("conceptUri").iscoGroup.str[0]


def read_esco(download: Download) -> Corpus:
    """Keeps the skills that are essential to an occupation in ISCO major groups 1–3, as Hua et al. do."""
    sheet, relations = download.needed(SKILLS), download.needed(RELATIONS)
    skills = sheet.once_each(sheet.rows, ["conceptUri"], "conceptUri")
    skills = skills[skills.skillType.str.casefold().str.startswith("skill")]
    essential = relations.keywords("relationType", ["essential", "optional"]) == "essential"
    needs, groups = relations.rows[essential].drop_duplicates(["occupationUri", "skillUri"]), _major_groups(download)
    dangling = int((~needs.occupationUri.isin(groups.index) | ~needs.skillUri.isin(sheet.rows.conceptUri)).sum())
    needs = needs.assign(family=needs.occupationUri.map(groups).map(_KNOWLEDGE_WORK))
    needs = needs.dropna(subset="family").merge(skills, left_on="skillUri", right_on="conceptUri")
    if needs.empty:
        raise InputError(
            f"{download.place}: no skill is essential to an occupation in ISCO major groups 1–3. "
            "Check that the three files come from one release."
        )
    needs = needs.rename(columns={"skillUri": "task_id", "preferredLabel": "task"})
    needs["count"] = 1 / needs.groupby("task_id").task.transform("size")
    tasks = needs.groupby(["task_id", "task", "family"], as_index=False)["count"].sum()
    links = tasks.drop_duplicates("task_id")
    return Corpus(
        "esco",
        tasks.assign(job_zone=pd.array([None] * len(tasks), dtype="Int64"), salience=np.nan),
        pd.DataFrame({"task_id": links.task_id, "activity_id": links.task_id, "title": links.task}),
        "Computed by Agent Atlas from ESCO (European Commission): skills essential in ISCO major groups 1–3.",
        "This uses the ESCO classification of the European Commission, as modified by Agent Atlas.",
        (f"Left out: {counted(dangling, 'relation')} to skills or occupations that the files lack.",)
        if dangling
        else (),
    )
