"""Which of a run's files are reviews or scores of the run. A judge that read them would only repeat them."""

import re

_DOCUMENTS = (".json", ".jsonl", ".txt", ".md", ".yaml", ".yml", ".pdf", ".html")
_REVIEW = re.compile(r"(?:^|[^a-z])(?:(?:meta|peer)?review(?:s|ers?)?|referees?)(?![a-z])")
_OWN_WORK = re.compile(r"(?:^|[^a-z])(?:lit|literature|related|self|code|systematic|paper_under)[^a-z]?review")
# Deeper in the folder, such a name is more likely a result of the run's own experiments.
_GRADE = re.compile(r"score|verdicts?|(?:checklist|rubric|grad(?:es?|er|ing)|critiques?|judge?ments?)(?:[^a-z].*)?")
_FOLDER = re.compile(r"reviews?(?:[^a-z].*)?|grad(?:es|er|ing)|rubrics?|target_study")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DATA_FOLDERS = frozenset({"data", "dataset", "datasets"})
RUN_RECORDS = ("data.json", "_meta.json", "meta.json", "metadata.json", "run.json")  # as harnesses name them
_RUN_KEY = re.compile(r'"(?:agent_name|agent|harness|run_id)"\s*:')
_SCORE_KEY = re.compile(r'"(?:(?:total_)?score|reviews?|grade|checklist|rubric)"\s*:')
_CRITERION = re.compile(
    r'"(soundness|clarity|novelty|originality|significance|strengths|weaknesses)"\s*:', re.IGNORECASE
)


def is_review_name(path: str) -> bool:
    *folders, name = _CAMEL_CASE.sub("_", path).lower().removeprefix("workspace/").split("/")
    if folders and _FOLDER.fullmatch(folders[0]):
        return not name.endswith((".py", ".sh"))
    if not name.endswith(_DOCUMENTS) or _DATA_FOLDERS.intersection(folders):
        return False
    stem = name.rpartition(".")[0].lstrip("_")
    return bool((_REVIEW.search(stem) and not _OWN_WORK.search(stem)) or (not folders and _GRADE.fullmatch(stem)))


def is_review_form(text: str) -> bool:
    """True for JSON that rates a paper as a conference's form does, whatever the file is called."""
    return len({name.lower() for name in _CRITERION.findall(text)}) >= 3


def is_scored_record(text: str) -> bool:
    """True for a harness's record of the run that holds its grade, even where the JSON is damaged."""
    return bool(_RUN_KEY.search(text) and _SCORE_KEY.search(text))
