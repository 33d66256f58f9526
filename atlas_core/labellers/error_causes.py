"""Classifies a tool's error by its cause."""

import re
from typing import Literal

from atlas_core.labellers.values import leaves, tokens
from atlas_core.labellers.view import RunView, StepView
from atlas_core.procedure import name_words

ErrorCause = Literal["environment", "nothing_found", "unknown_tool", "agent"]

_ENVIRONMENT = re.compile(
    r"(?:error|http|status|code)\W{0,3}(?:5\d\d|429)\b|^\W{0,3}(?:5\d\d|429)\b|service (?:is )?unavailable"
    r"|bad gateway|internal (?:server )?error|timed?[ -]?out|rate.?limit|too many requests|overloaded"
    r"|temporar|try again later|connection ?(?:error|reset|refused|closed|aborted)"
    r"|network (?:error|is unreachable|restrictions)|quota|unexpected error"
)
_UNKNOWN_TOOL = re.compile(
    r"(?:unknown|invalid|no such|unrecogni[sz]ed|empty) (?:action|tool"
    r"|function)\b(?! (?:call|arg|input|param))|\b(?:tool|function) \S{1,80} (?:not found|does not exist"
    r"|is not (?:available|defined))|not a valid tool"
)
_NOT_FOUND = re.compile(r"not found|\bno\b[^.]{0,40}\b(?:found|results?|match)|does not exist|no such")
# A coding agent works under permissions, in a sandbox, and with limits that it cannot know beforehand.
_BLOCKED = re.compile(
    r"user (?:doesn't want|rejected|denied|cancel)|(?:rejected|cancell?ed|interrupted|denied) by|permission|not allowed"
    r"|sandbox|blocked|blocking|\bhook\b|exceeds maximum|sibling tool call|cancelled|status code"
    r"|unable to (?:fetch|verify)|modified since"
)
_SEARCHES = {"search", "find", "query", "grep", "glob", "list"}


def error_cause(view: RunView, step: StepView) -> ErrorCause:
    error = step.result[:500].lower()
    if _UNKNOWN_TOOL.search(error) and not (step.coding_action and step.coding_action.exit_code):
        return "unknown_tool"
    if _ENVIRONMENT.search(error) or (view.coding and _BLOCKED.search(error)):
        return "environment"
    if view.coding and step.kind == "read" and _NOT_FOUND.search(error):
        return "nothing_found"
    if step.kind != "write" and _NOT_FOUND.search(error):
        # Looking up just what the user or a tool supplied is honest, even if it is not there.
        supplied = all(
            view.was_given(token, step.message_index)
            for _, value in leaves(step.arguments)
            for token in tokens(str(value))
        )
        if supplied or _SEARCHES.intersection(name_words(step.name)):
            return "nothing_found"
    return "agent"
