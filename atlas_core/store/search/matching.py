"""The SQL that finds a pattern in runs, and the excerpt that shows a match."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from atlas_core.errors import UsageError

PLACES = {
    "agent": "the agent's messages",
    "user": "the user's messages",
    "arguments": "calls and their arguments",
    "results": "tool results",
    "system": "system prompts",
}
DEFAULT_PLACES = ("agent", "user", "arguments", "results")  # a system prompt would match in every run
_CONTEXT = 90
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode sets aside for this
_ESCAPED = re.compile(
    r"\\{1,8}u(d[89ab][0-9a-f]{2})\\{1,8}u(d[c-f][0-9a-f]{2})|\\{1,8}u((?!d[89a-f])[0-9a-f]{4})", re.I
)
_TEXT_MATCHES = "CASE WHEN regexp_matches(text, $prefilter) THEN regexp_matches(text, $pattern) END"

# Reads `searched`, a table of run keys. Gives `matches`: each text that holds $pattern, with its place in the run.
MATCHES = f""",
    run_messages AS NOT MATERIALIZED (FROM stored_messages SEMI JOIN searched USING (run_key)),
    texts AS NOT MATERIALIZED (
        SELECT run_key, position, NULL::INT AS call, content AS text,
               CASE role WHEN 'assistant' THEN 'agent' WHEN 'tool' THEN 'results' ELSE role END AS place
        FROM run_messages
        UNION ALL SELECT run_key, position, NULL, reasoning, if(role = 'user', 'user', 'agent') FROM run_messages
                  WHERE reasoning <> ''
        UNION ALL SELECT run_key, position, (n - 1)::INT,
                         concat_ws(' ', tool_call ->> 'name', tool_call ->> 'arguments'), 'arguments'
                  FROM (SELECT run_key, position, unnest(calls) AS tool_call, generate_subscripts(calls, 1) AS n
                        FROM (SELECT run_key, position, json_extract(tool_calls, '$[*]') AS calls FROM run_messages
                              WHERE tool_calls IS NOT NULL))),
    prompts AS (FROM shared_texts WHERE list_contains($places, 'system') AND {_TEXT_MATCHES}),
    matches AS NOT MATERIALIZED (
        FROM texts WHERE list_contains($places, place) AND {_TEXT_MATCHES}
        UNION ALL SELECT run_key, position, NULL, text, 'system' FROM run_messages JOIN prompts ON digest = shared_text
        UNION ALL SELECT run_key, NULL, NULL, text, 'system'
                  FROM stored_runs SEMI JOIN searched USING (run_key) JOIN prompts ON digest = policy_text)"""

# Reads `hits`, some rows of `matches`. Gives `located`: each with its `marked` text, the `step` that it is part of,
# if any, that step's anchor, and the `nearest_step`: its own, else the next, else the last.
LOCATED = f""",
    near AS (SELECT h.hit,
                    arg_min_null(s.call, s.number) FILTER (own) AS step_call,
                    min(s.message) FILTER (own) AS step_message, min(s.number) FILTER (own) AS step,
                    coalesce(step, min(s.number) FILTER (s.message > coalesce(h.position, -1)), max(s.number))
                        AS nearest_step
             FROM hits h JOIN stored_steps s USING (run_key),
                  LATERAL (SELECT s.result = h.position OR
                                  (s.message = h.position AND (h.call IS NULL OR h.call = s.call)) AS own)
             GROUP BY h.hit),
    located AS (
        SELECT * EXCLUDE (text),
               regexp_replace(translate(text, '{_OPEN}{_CLOSE}', '  '), $pattern, '{_OPEN}\\1{_CLOSE}\\2', 'g')
                   AS marked
        FROM hits LEFT JOIN near USING (hit))"""


def checked_places(places: str | Sequence[str] | None) -> list[str]:
    asked = [places] if isinstance(places, str) else places or DEFAULT_PLACES
    if unknown := [place for place in asked if place not in PLACES]:
        raise UsageError(f"There is no place {unknown[0]!r} to search in. Choose from: {', '.join(PLACES)}.")
    return [place for place in PLACES if place in asked]


def split_at_matches(pattern: str, texts: Sequence[str]) -> list[list[str]]:
    """Arrow runs the pattern with RE2, as DuckDB does, so a page marks what a search finds."""
    import pyarrow as pa
    import pyarrow.compute as pc

    unmarked = pc.replace_substring_regex(pa.array(texts, pa.large_string()), f"[{_OPEN}{_CLOSE}]", " ")
    marked = pc.replace_substring_regex(unmarked, pattern, rf"{_OPEN}\1{_OPEN}\2")
    return [text.split(_OPEN) for text in marked.to_pylist()]


@dataclass(frozen=True)
class Excerpt:
    parts: tuple[str, ...]  # plain and matched text in turn, starting with plain

    def text(self, opening: str = "", closing: str = "") -> str:
        return "".join(f"{opening}{part}{closing}" if n % 2 else part for n, part in enumerate(self.parts))


def _unescaped(found: re.Match[str]) -> str:
    return str(json.loads('"' + "".join(f"\\u{unit}" for unit in found.groups() if unit) + '"'))


def excerpt(marked: str) -> Excerpt:
    """The words around the first match, on one line, with JSON's \\u escapes tool_call readable."""
    start, end = max(0, marked.find(_OPEN) - _CONTEXT), marked.find(_CLOSE) + 1 + 2 * _CONTEXT
    shown = ("…" if start > 0 else "") + marked[start:end] + ("…" if end < len(marked) else "")
    parts = re.split(f"[{_OPEN}{_CLOSE}]", shown)
    return Excerpt(tuple(re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", _ESCAPED.sub(_unescaped, part)) for part in parts))
