import re

import pytest

from tests.annotation.judges.conftest import FAULT, _six_runs, runs, server, task_of  # noqa: F401

KINDS = {"perk": "Invented perk", "rude": "Rude <b>$5</b> reply", "rare": "Rare slip"}
DESCRIBED = [
    "A perk was promised.",
    "It made up a perk.",
    "It made up a perk.",
    "It was rude.",
    "So rude.",
    "It hummed.",
]


def grouper(body):
    """Proposes a category for each known word that it sees, and sorts by those words."""
    system, lines = body["messages"][0]["content"], body["messages"][1]["content"].splitlines()
    if system.startswith("You build a taxonomy"):
        seen = [word for word in KINDS if any(word in line for line in lines)]
        return {"categories": [{"name": KINDS[word], "definition": f'It says "{word}".'} for word in seen]}
    codes = re.findall(r'^- (\w+) \(.*"(\w+)"', system, re.MULTILINE)
    found = [next((code for code, word in codes if word in line), "none") for line in lines]
    return {"items": [{"item": n, "code": code} for n, code in enumerate(found, start=1)]}


def blind(body):
    text = body["messages"][1]["content"]
    if "[task]" in text:
        return {"findings": [FAULT | {"explanation": DESCRIBED[task_of(body)]}], "verdict": "faulty"}
    return {"items": [{"item": 1, "code": "hallucination" if "perk" in text else "none"}]}


@pytest.fixture
def described(runs, server):  # noqa: F811
    """Six runs with a description each: three mapped to a category, and three not."""
    server.script = blind
    runs.judges.run("blind", "j", server.url)
    server.script = grouper
    server.requests.clear()
    return runs
