"""Splits a shell script into its commands, and says what each is for. Nothing is ever run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

# read: changes nothing. check: a compiler or linter, whose errors are its result. run: may do anything.
Purpose = Literal["read", "test", "check", "change", "run"]

_MAX_SCRIPT_LENGTH = 50_000
_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*['\"\\]?([A-Za-z_]\w*)['\"]?([^\n]*)\n.*?(?:^[ \t]*\1[ \t]*$|\Z)", re.S | re.M)
_TOKEN = re.compile(
    r"(?P<comment>#[^\n]*)|(?P<joined>\d?>&[\d-])|(?P<redirect>[\d&]?>>?)|(?P<end>[;&|\n()]+)"
    r"""|(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()>])+)""",
    re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_COMMAND_PREFIX = re.compile(
    r"\w+=.*|\d+[smh]?|-.*|[{}!:]|sudo|env|time|timeout|nohup|xargs|npx|if|then|else|elif|do|while", re.S
)
_LAUNCHERS = {"uv run", "poetry run", "pipenv run", "bundle exec", "pnpm exec", "coverage run"}
_SHELLS = {"bash", "sh", "zsh", "dash"}
_READERS = re.compile(
    r"ls|cat|head|tail|[ez]?grep|rg|ag|find|fd|wc|pwd|cd|echo|printf|which|whereis|type|command|file|stat|tree|diff|cmp"
    r"|sort|uniq|cut|tr|nl|awk|sed|jq|less|more|test|\[\[?|true|false|du|df|ps|pgrep|date|sleep|whoami|uname|export|od"
    r"|xxd|hexdump|strings|basename|dirname|realpath|exit|for|done|fi"
)
_GIT_READERS = {"status", "log", "diff", "show", "grep", "blame", "ls-files", "rev-parse", "reflog"}
_CHANGES = re.compile(r"rm|rmdir|mv|cp|mkdir|touch|tee|patch|apply_patch|ln|chmod|chown|dd|truncate|git")
_CHECKS = re.compile(r"mypy|pyright|ruff|flake8|pylint|eslint|tsc|shellcheck|gcc|g\+\+|cc|clang|rustc|javac")
_TEST_RUNNERS = re.compile(
    r"py\.?test|unittest|nose(?:tests|2)?|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|prove"
)
_BUILD_TOOLS = re.compile(r"npm|yarn|pnpm|bun|deno|go|cargo|mvnw?|gradlew?|make|dotnet|mix|rake|swift|bazel|sbt|.*\.py")
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|php|bash|sh|Rscript")
_TEST_SCRIPT = re.compile(r"(?<![a-z])(?:(?:run)?tests?|repro[a-z]*|verify|check|validate)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    program: str
    arguments: tuple[str, ...]
    outputs: tuple[str, ...] = ()  # the files that it is redirected to

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def has_flag(self, letter: str, name: str) -> bool:
        return any(w == f"--{name}" or (w[:1] == "-" and w[1:2] != "-" and letter in w) for w in self.arguments)

    @property
    def edits_in_place(self) -> bool:
        return self.program in ("sed", "perl") and self.has_flag("i", "in-place")

    @property
    def _runs_tests(self) -> bool:
        if _TEST_RUNNERS.fullmatch(self.program):
            return True
        if _BUILD_TOOLS.fullmatch(self.program) and any(re.match(r"(?:nex)?test\b", w) for w in self.operands[:2]):
            return True
        inline = {"-c", "-e"}.intersection(self.arguments[:2])
        script = "".join(self.operands[:1]) if _INTERPRETERS.fullmatch(self.program) and not inline else self.program
        return bool(_TEST_SCRIPT.search(script.rpartition("/")[2])) or "--test" in self.arguments

    @property
    def purpose(self) -> Purpose:
        if self.edits_in_place or (self.program == "find" and {"-delete", "rm", "-i"}.intersection(self.arguments)):
            return "change"
        if _READERS.fullmatch(self.program) or (self.program == "git" and _GIT_READERS.intersection(self.operands[:2])):
            return "change" if self.outputs else "read"
        if _CHANGES.fullmatch(self.program):
            return "change"
        return "test" if self._runs_tests else "check" if _CHECKS.fullmatch(self.program) else "run"


def _commands(words: list[str], outputs: list[str], depth: int) -> Iterator[Command]:
    start = 0
    while start < len(words):
        launched = " ".join(words[start : start + 2]) in _LAUNCHERS
        as_module = words[start + 1 : start + 2] == ["-m"] and "python" in words[start]
        if not (launched or as_module or _COMMAND_PREFIX.fullmatch(words[start])):
            break
        start += 2 if launched or as_module else 1
    program, *arguments = words[start:] or ["true"]
    script = program.startswith("./") and program[2:] == "test"  # not the shell's own `test`
    program = program if script else program.rpartition("/")[2]
    if program in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-[a-z]*c", arguments[0]) and depth < 3:
        yield from commands(arguments[1], depth + 1)
    elif words[start:] or outputs:
        yield Command(program, tuple(arguments), tuple(path for path in outputs if not path.startswith("/dev/")))


def commands(script: str, depth: int = 0) -> Iterator[Command]:
    """Text within quotes and here-documents is data, not commands."""
    words: list[str] = []
    outputs: list[str] = []
    redirected = False
    for token in _TOKEN.finditer(_HEREDOC.sub(r"\2", script[:_MAX_SCRIPT_LENGTH]).replace("\\\n", " ") + "\n"):
        if token.lastgroup == "word":
            (outputs if redirected else words).append(_QUOTED.sub(lambda m: m[1] or m[2] or "", token[0]))
        elif token.lastgroup == "end":
            yield from _commands(words, outputs, depth)
            words, outputs = [], []
        redirected = token.lastgroup == "redirect"
