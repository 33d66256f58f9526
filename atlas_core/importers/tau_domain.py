"""Infers a tau file's domain where the file does not state it."""

import re
from collections.abc import Iterable, Sequence

from atlas_core.importers.base import UNKNOWN, Document, Note
from atlas_core.records import Run

_TOOL_WORDS = {
    "airline": ("reservation", "flight"),
    "retail": ("order", "product"),
    "telecom": ("customer", "roaming", "network"),
}
_DOMAIN_NAME = re.compile(r"(?<![a-z])(airline|retail|telecom-workflow|telecom)(?![a-z])")


def _from_tools(tools: Sequence[str]) -> str | None:
    votes = {
        domain: sum(any(word in tool for word in words) for tool in tools) for domain, words in _TOOL_WORDS.items()
    }
    best = max(votes, key=lambda domain: votes[domain])
    return best if votes[best] else None


def domain_of(policy: str, runs: Iterable[Run], document: Document) -> tuple[str, Note]:
    """From the policy's title, else the tools called or expected, else the file's name."""
    domain, source = None, ""
    if title := re.search(r"^#\s*(\w+) agent policy", policy[:300], re.IGNORECASE | re.MULTILINE):
        domain, source = title[1].lower(), "the policy's title"
    if domain is None:
        tools = []
        for run in runs:
            tools += [call.name for message in run.messages for call in message.tool_calls]
            tools += [action.name for action in run.task.expected_actions or ()]
        domain, source = _from_tools(tools), "the tools used"
    named = _DOMAIN_NAME.search(document.stem.lower())
    if named and (domain is None or (named[1] != domain and named[1].startswith(domain))):
        domain, source = named[1], "the file's name"
    if domain is None:
        return UNKNOWN, Note("nothing names the domain; set it with --suite", "suite")
    return domain, Note(f"domain {domain}, from {source} (--suite overrides)", "suite")
