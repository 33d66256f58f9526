"""Recognises a tool's error by its text, since plain chat logs have no flag for one."""

import re

import msgspec

_MAX_LENGTH = 4000  # a longer result is content, whatever it opens with
_OPENING = re.compile(
    r"\s{0,9}(?:(?:\[?(?:tool |api |http |fatal )?(?:error|exception|failure|failed)\]?(?: \d{3}| code)?(?::| -|\s*\Z)"
    r"|\[error\] |error (?:executing|invoking|calling|running|while|occurred)\b"
    r"|an? (?:\w{1,12} )?error (?:has )?occurred"
    r"|tool (?:call|execution) failed|failed to \w|<(?:tool_use_)?error>|traceback \(most recent call last\))"
    r"|(?-i:(?:\w{1,40}\.){0,4}[A-Z]\w{1,40}(?:Error|Exception))[:(])(?! ?(?:0|none|null|false)\b)",
    re.IGNORECASE,
)
_LOG_LINE = re.compile(r"^\[?(?:INFO|DEBUG|WARN(?:ING)?)\b", re.MULTILINE)
_PYTHON_DICT = re.compile(r"\{'(?:error': ['\"{](?!['\"}])|(?:success|ok)': False|status': 'error')")
# With any other field it may be a record that was fetched, such as that of a job which failed.
_ENVELOPE = re.compile(
    r"errors?|error_?\w{1,12}|is_?error|success|ok|status(?:_?code)?|code|type|message|msg|details?|reason|hint|data"
    r"|result|content|suggestion|retry\w{0,12}|request_?id|jsonrpc|tool(?:_?name)?",
    re.IGNORECASE,
)


def _is_error_object(result: str) -> bool:
    try:
        fields = msgspec.json.decode(result)
    except (ValueError, RecursionError):
        return bool(_PYTHON_DICT.match(result))
    verdict = next((fields[name] for name in ("success", "ok") if isinstance(fields.get(name), bool)), None)
    if verdict is not None:
        return not verdict
    if fields.get("isError") is True or fields.get("is_error") is True:
        return True
    stated = fields.get("error") or fields.get("errors") or fields.get("status") == "error"
    has_answer = fields.get("data") or fields.get("result")
    is_measurement = type(stated) in (int, float)
    opens_with_it = next(iter(fields), None) == "error"
    only_that = opens_with_it or all(map(_ENVELOPE.fullmatch, fields))
    return bool(stated) and only_that and not has_answer and not is_measurement


def reports_error(result: str) -> bool:
    if len(result) > _MAX_LENGTH:
        return False
    if result.startswith("{"):
        return any(word in result for word in ("rror", "alse")) and _is_error_object(result)
    return bool(_OPENING.match(result.removeprefix('"'))) and not _LOG_LINE.search(result)
