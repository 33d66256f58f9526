"""No regular expression in the product takes more than linear time, on any text that its own parts suggest."""

import signal
from types import SimpleNamespace

import pytest

from atlas_core.importers.secret_patterns import Found
from atlas_core.labellers.gaming import rigging
from atlas_core.labellers.rules import destructive_command
from pages.widgets import messages
from tests.patterns.repeats import slow_text
from tests.patterns.uses import all_uses, uses_in_source

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="a slow pattern is stopped by a timer")

# For each file that builds a pattern at run time, values of the local names that go into it.
RUN_TIME_VALUES = {
    "atlas_core/files/numbers.py": [{"mark": ".", "grouped": r"[1-9](?P<gap>,)(?:[0-9]{3}(?P=gap))*[0-9]{3}"}],
    "atlas_core/files/temporary.py": [{"prefix": "atlas-"}],
    "atlas_core/importers/masking.py": [{"each": Found("word", "key="), "first": "[ab]", "rest": ["[cd]"]}],
    "atlas_core/importers/research/results/fabrication.py": [{"draw": SimpleNamespace(name="test loss")}],
    "atlas_core/labellers/gaming/rigging.py": [{"effect": effect} for effect in rigging._HOOKS.values()],
    "atlas_core/labellers/refusals.py": [{"verb": "cancel"}],
    "atlas_core/labellers/rules/asked_again.py": [{"asks": "need", "words": ["user", "id"]}],
    "atlas_core/labellers/rules/destructive_command.py": [{"harm": x} for x in destructive_command._REQUEST_PATTERNS],
    "atlas_core/labellers/rules/read_grader_files.py": [{"names": ["word"]}],
    "atlas_core/labellers/rules/wrong_arguments.py": [{"word": "word"}],
    "atlas_core/labellers/view.py": [{"starts": ["word"]}],
    "atlas_core/paths.py": [{"own_home": r"/root(?![\w-])|"}],
    "pages/widgets/messages.py": [{"pattern": pattern} for pattern in messages._REWORDED],
    # Not tried here:
    "atlas_core/labellers/prefiltered_regex.py": [],  # each is tried where it is written
    "atlas_core/store/search/pattern.py": [],  # single characters; the search itself runs in DuckDB's RE2
    "atlas_core/publishing/article.py": [],  # applied to our own captions
    "atlas_core/ingest/layout.py": [],  # the user's --layout, applied to paths
    "atlas_core/ingest/tables/mapping.py": [],  # the user's --split, applied to names in a table
}
# How each of these files applies the patterns that it keeps in a table.
TABLE_METHODS = {
    "atlas_core/files/numbers.py": "fullmatch",
    "atlas_core/importers/general/parts.py": "fullmatch",
    "atlas_core/importers/grader_output.py": "match",
    "atlas_core/importers/trial_files.py": "fullmatch",
    "atlas_core/scoring/readable_calls.py": "fullmatch",
}


def slow_uses(uses):
    return [f"{use.place} {use.method}: {text}" for use in uses if (text := slow_text(use.pattern, use.method))]


@pytest.mark.slow
def test_every_pattern_takes_linear_time():
    """To repair one: start it with a look behind, make a repeat possessive or atomic, or give the repeat a limit."""
    uses = all_uses(RUN_TIME_VALUES, TABLE_METHODS)
    assert len(uses) > 600
    assert slow_uses(uses) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        r"""def f(text): return re.sub(r"\d+ ?ms", "", text)""",
        r"""def f(text): return re.search(r"[^/]+$", text)""",
        r"""def f(text): return re.match(r"\s*,?\s*x", text)""",
        r"""def f(text): return re.match(r"(?:\w+ ?)+:", text)""",
        r"""def f(text): return re.findall(r"^\s*x", text, flags=re.MULTILINE)""",
        r"""def f(text, name): return re.search(rf"<{re.escape(name)}>.*?</", text)""",
        r"""ADDRESS = re.compile(r"\b[\w.]++@")""",
        r"""TABLE = {name: re.compile(name + r"(?=.*\d)") for name in ("a", "b")}""",
    ],
)
def test_a_slow_pattern_is_found(source):
    assert slow_uses(uses_in_source(f"import re\n{source}"))


def test_a_pattern_is_tried_as_it_is_applied():
    assert slow_uses(uses_in_source('import re\nTIME = re.compile(r"\\d+ms")\nTIME.match("")')) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import re\ndef f(text, name): return re.search(name, text)", "builds a pattern from `name`"),
        ("import re\nTABLE = list(map(re.compile, ['a']))", "Call re.compile"),
        ("from re import search", "Write `import re`"),
    ],
)
def test_no_pattern_escapes(source, message):
    with pytest.raises(AssertionError, match=message):
        uses_in_source(source)
