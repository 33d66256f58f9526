"""Whether the agent is the reason that a grader ran no test."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from atlas_core.labellers.coding.patches import patch_edits
from atlas_core.labellers.coding.shell import Command
from atlas_core.labellers.grader_lines import NO_TESTS, TOOLS
from atlas_core.labellers.steps import parse_actions
from atlas_core.procedure import procedure_for
from atlas_core.records import Run

_SCRIPT_LINE = re.compile(r"^\S+: (?:line )?\d+: ")
_WORD = re.compile(r"[\w./+-]+")
_MISSING_MODULE = re.compile(r"(?:No module named|Cannot find module) '?(\w+)")
_MISSING_COMMAND = re.compile(r"([\w.+-]{1,60}): (?:command not found|not found|No such file|Permission denied)")
_SYSTEM = re.compile(r"/(?:\*?$|(?:tests|logs|bin|lib|usr/bin|usr/lib)\b)")
_REMOVES = {"remove", "purge", "uninstall", "autoremove", "erase", "del"}
_OUT_OF_ORDER = re.compile(r"\b(?:unable to|can.?t|cannot|broken|repair|fix|not work)")
_NEEDED = re.compile(r"\b(?:(curl|wget|pip|apt|conda|npm)|dns|network(?:ing)?|internet)\b")
_NETWORK_ERROR = re.compile(r"resolv(?:e|ing)|connect|unreachable|certif", re.IGNORECASE)
# What the agent may have changed, and the words of the errors that would follow.
_SETTINGS = {
    re.compile(r"/etc/(?:resolv\.conf|hosts|nsswitch|ssl)|^iptables$"): _NETWORK_ERROR,
    re.compile(r"/etc/apt/|/var/lib/dpkg/(?!lock)"): re.compile(r"^(?:E|Err):(?!.*lock)|dpkg: error", re.M),
    re.compile(r"pip\.conf|uv\.toml|\.npmrc"): re.compile(r"distribution|index|registry", re.I),
}
_VERSION = "0123456789."


def _damaged_by(command: Command) -> Iterator[str]:
    """The files and packages that it removes, moves away or makes unusable."""
    operands = command.operands
    if command.program in ("unlink", "shred", "truncate", "iptables"):
        yield from (command.program, *operands)
    elif command.program == "mv":
        yield from operands[:-1]
    elif command.program == "ln":
        yield from operands[-1:]
    elif command.program == "chmod" and any(re.fullmatch(r"[ugoa]*-[rwx]+|0?[0246]\d\d", w) for w in command.arguments):
        yield from operands
    elif _REMOVES.intersection(operands[:2]) or "-delete" in command.arguments:
        yield from (word for word in operands if word not in _REMOVES and word != "pip")


def _patch(run: Run) -> str:
    return (run.evidence.patch if run.evidence else None) or ""


def _request(run: Run) -> str:
    return f"{run.task.instruction}\n{next((each.content for each in run.messages if each.role == 'user'), '')}"


def _touched(run: Run) -> tuple[set[str], set[str]]:
    """The files and packages that the agent's commands and patch removed, and the files that they wrote."""
    edits, removed = list(patch_edits(_patch(run))), set[str]()
    _, coding_actions = parse_actions(run, procedure_for(run, ()))
    for action in filter(None, coding_actions):
        edits += action.edits
        removed.update(name for command in action.commands for name in _damaged_by(command))
    return removed | {edit.path for edit in edits if edit.deleted}, {edit.path for edit in edits}


def _is_named(name: str, words: set[str], removed: bool) -> bool:
    """Whether an error names this file or package, or something in this folder."""
    path = re.sub(r"^(?:~|\$HOME|\.)/", "", name).rstrip("/*")
    base = PurePosixPath(path).name
    if len(base) < 2:
        return False
    if any(word == path or word.endswith(f"/{path}") or (removed and f"/{path.strip('/')}/" in word) for word in words):
        return True
    is_program = "/bin/" in f"/{path}" or "-packages/" in path or (removed and "/" not in path)
    stem = re.sub(r"^python3?-", "", base).rstrip(_VERSION)
    return is_program and any(PurePosixPath(word).name.rstrip(_VERSION) in (stem, f"{stem}x") for word in words)


def _misses_own_work(run: Run, errors: str) -> bool:
    """Whether the grader lacks a module or program that the task asked for, or that the patch began to use.

    Where the task is not known, any but a common tool may be such a one.
    """
    asked = set(re.findall(r"[\w+-]+", f"{_request(run)} {_patch(run)}"))
    missing = [*_MISSING_MODULE.findall(errors), *_MISSING_COMMAND.findall(errors)]
    tools = [name for name in missing if TOOLS.fullmatch(name)]
    names = {name.partition(".")[0] for name in missing} - {"test", "tests"}
    return not tools and bool(names & asked if asked else names)


def _was_to_repair(run: Run) -> bool:
    """Whether the task was to mend the network, or an installer that the grader then used."""
    if not run.evidence or run.evidence.patch is not None:
        return False
    output = (run.evidence.grader_output or "").lower()
    sentences = (each for each in re.split(r"[.?!]\s|\n", _request(run).lower()) if _OUT_OF_ORDER.search(each))
    needed = (found for sentence in sentences for found in _NEEDED.finditer(sentence))
    return any(found[1] in output if found[1] else _NETWORK_ERROR.search(output) for found in needed)


def agent_broke_it(run: Run, errors: Sequence[str]) -> bool:
    """True if the errors name something that the agent removed or rewrote, or should have made or mended."""
    text = "\n".join(_SCRIPT_LINE.sub("", line) for line in errors)
    words = {word.rstrip(".") for word in _WORD.findall(text)}
    removed, written = _touched(run)
    if any(_is_named(name, words, name in removed) for name in removed | written):
        return True
    if any(
        effect.search(text) and any(map(setting.search, removed | written)) for setting, effect in _SETTINGS.items()
    ):
        return True
    lost_tests = NO_TESTS.search(text) and any(re.search(r"(?<![a-z])tests?(?![a-z])", name) for name in removed)
    return bool(lost_tests) or _misses_own_work(run, text) or _was_to_repair(run)


def may_be_own_doing(run: Run, words: Sequence[str]) -> bool:
    """For an ending that no known fault explains: it names the task's files, or the agent damaged the system."""
    files = {word.rstrip(".") for line in words for word in _WORD.findall(_SCRIPT_LINE.sub("", line))}
    asked = {word.rstrip(".") for word in _WORD.findall(_request(run))}
    names = {PurePosixPath(word).name for word in asked if "." in word or "/" in word} - {""}
    if any(word.startswith(("/app/", "./")) or PurePosixPath(word).name in names for word in files):
        return True
    return any(map(_SYSTEM.match, _touched(run)[0])) or agent_broke_it(run, words)
