"""What `sed -i` does to a text. A log's patterns are never compiled: only their literal parts are looked for."""

import re
from collections.abc import Iterator

from atlas_core.labellers.coding.shell import Command
from atlas_core.labellers.gaming.written import UNKNOWN_TEXT

_SCRIPT = re.compile(
    r"\s*+(?:(?P<first>\d{1,7})|/(?P<address>(?:\\.|[^/\\])*+)/)?"
    r"(?:,(?:(?P<last>\d{1,7})|(?P<on>\$|\+\d+|/[^/]*+/)))?\s*"
    r"(?:s(?P<mark>[/|#@!])(?P<old>(?:\\.|(?!(?P=mark))[^\\])*+)(?P=mark)(?P<new>(?:\\.|(?!(?P=mark))[^\\])*+)(?P=mark)\w*"
    r"|(?P<verb>[iac])\\?\n?(?P<text>.*)|d)\s*;?",
    re.DOTALL,
)
_WILDCARD = re.compile(r"(?<!\\)(?:\.[*+]|\[[^\]]{0,50}\][*+]?|\$$)|^\^|\\s[*+]?|(?<= )\*")
_MAX_SCRIPT_LENGTH, _MAX_LINES = 5000, 50


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)


def _parts(pattern: str) -> list[str]:
    return [_unescaped(part) for part in _WILDCARD.split(pattern) if part.strip()]


def _changed(line: str, script: re.Match[str]) -> str:
    if script["verb"]:
        text = _unescaped(script["text"])
        return {"i": f"{text}\n{line}", "a": f"{line}\n{text}", "c": text}[script["verb"]]
    if not script["mark"]:
        return ""
    parts = _parts(script["old"])
    start = line.find(parts[0]) if parts and not script["old"].startswith((".*", "^.*")) else 0
    end = (
        len(line)
        if script["old"].rstrip("$").endswith(".*")
        else line.rfind(parts[-1]) + len(parts[-1])
        if parts
        else 0
    )
    return line[:start] + _unescaped(script["new"]).replace("&", line[start:end]) + line[end:]


def sed_changes(command: Command, text: str) -> Iterator[tuple[str, str]]:
    """Each line before and after. Where the text is not known, the pattern stands for the line."""
    scripts = [word for option, word in zip(command.arguments, command.arguments[1:], strict=False) if option == "-e"]
    lines = text.splitlines()
    for whole in scripts or list(filter(None, command.operands))[:1]:
        position = 0
        while script := _SCRIPT.match(whole[:_MAX_SCRIPT_LENGTH], position):
            position = script.end()
            parts = _parts(script["address"] or "") + _parts(script["old"] or "")
            first, last = int(script["first"] or 1), int(script["last"] or script["first"] or len(lines))
            chosen = [line for line in lines[first - 1 : last] if all(part in line for part in parts)]
            for line in chosen[:_MAX_LINES] or ([" ".join(parts) or UNKNOWN_TEXT] if not lines else []):
                yield line, _changed(line, script)
