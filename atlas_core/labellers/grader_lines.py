"""Reads a grader's output: whether any test gave a result, and if none did, whether its set-up failed.

A grader of a task's own make may print nothing, or reject the work in any words, `Error` among them. So where no other
trial shows that tests should have run, an error shows a broken grader only if it is about what graders run on, and
the grader said nothing of its own afterwards.
"""

import re

_LONGEST_LINE = 400
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_ECHOED = re.compile(r"\++ |(?:\(\S+\) )?[\w.-]+@[\w.-]+:\S*[#$](?: |$)")  # by `set -x`, or after a terminal's prompt
_PASSED = re.compile(r"\b[1-9]\d{0,6} (?:tests? )?(?:passed|passing)\b|\bPASS(?:ED)?\b|^ok\b|\.\.\. ok$|[✓✔✅]")
_FAILED = re.compile(
    r"\b[1-9]\d{0,6} (?:tests? )?(?:failed|failing|failures?|errors?)\b|\bFAIL(?:ED|URE)?\b(?! to)|^not ok\b|[✗✘❌]"
    r"|(?i:\b(?:tests?|checks?|verification|validation) failed|^fail(?:ed)?(?::|$)|\bassert|\bexpected\b|incorrect"
    r"|wrong answer|(?<!sum )(?<!hash )mismatch|does not match|\bdiffers?\b)"
    # The tests were loaded or built, and the code under test stopped them.
    r"|\b(?:Syntax|Indentation|Name|Type|Attribute|Value|Key|Index|Import)Error\b|:\d+: error\b|\berror(?:\[E| TS)\d"
    r"|could not compile|COMPILATION ERROR"
)
_STARTED = re.compile(r"test session starts|^=== RUN\b|^running [1-9]\d* tests?|^Ran [1-9]")
_SCORE = re.compile(r"""\b(?:reward|score|accuracy|verdict|grade)["']? ?[:=]""", re.IGNORECASE)
_NUMBER = re.compile(r"-?[\d./%]+")
NO_TESTS = re.compile(r"no tests (?:ran|found)|^Ran 0 tests|file or directory not found|no test files", re.IGNORECASE)
TOOLS = re.compile(
    r"uvx?|curl|wget|pip[\d.]*|py\.?test|python[\d.]*|apt(?:-get)?|conda|poetry|tox|np[mx]|node|yarn|jest|vitest|mocha"
    r"|bats|env|bash|sh|git"
)
_ERROR = re.compile(
    r"^(?:E|Err):|\b(?:error|err!|fatal|failed|failure|cannot|can't|could ?n[o']t|unable|denied|refused|unreachable)"
    r"|not found|no such file|timed out|not installed|[a-z]Error\b",
    re.IGNORECASE,
)
# What an error must be about: an installer, a download, a container, or the grader's own files and interpreter.
_SET_UP = re.compile(
    r"^(?:E|Err|dpkg|apk|docker|curl|wget):|^npm (?:err!|error) (?:network|code E(?:AI_|CONN|NOTFOUND|TIMEDOUT|404))"
    r"|\b(?:to|not|n't) (?:download|fetch|spawn|resolve|locate package|get lock|clone|pull|access 'http)"
    r"|name resolution|pypi|pythonhosted|satisfies the requirement|from daemon|OCI runtime|externally-managed"
    r"|(?<![\w.])/tests/[\w./-]{1,300}+(?:': \[|['\"]?$)"
    r"|(?:/tests|/bin)/[\w./-]{1,300}+: (?:no such|permission|cannot|not found)",
    re.IGNORECASE,
)
_CANNOT_RUN = re.compile(
    r"command not found|: \d+: [\w.+-]+: not found|no module named|cannot find module '[\w@]|bad interpreter"
    r"|no space left|no matching distribution|no solution found|^killed$"
    r"|^(?:openai|anthropic|litellm)\.[\w.]*Error",  # a judge that could not be asked
    re.IGNORECASE,
)
# As programs write their errors. A judge may tell of the same in a sentence.
_OF_A_PROGRAM = re.compile(
    r"(?!reason|rationale|feedback|judge|explanation|comment|summary)[\w./+-]+:(?: |\d)|npm |×|╰|killed$"
    r"|error response|OCI runtime",
    re.IGNORECASE,
)
# The grader calls a server that the agent was to start.
_LOCAL = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|^curl: \((?:22|52|56)\)|to connect to [\w-]+ port")
_INSTALLING = re.compile(
    r"(?:Get|Hit|Ign):\d|Reading (?:package|state)|Building (?:dependency|wheel)|(?:Downloading|Collecting) [\w.-]+"
    r"(?: \(|[=<>-]|$)|Installing collected|(?:Unpacking|Setting up) \S+ \(|Fetched \d|Resolv(?:ed \d|ing dep)"
)
# The further lines of a tool's error, and a script's last words about itself.
_GOES_ON = re.compile(
    r"[^\w\s]|(?:caused by|hint|help|note|warning|w|n|npm|at|see|require stack|code|requirestack|node\.js)\b"
    r"|.{0,40}\bexit(?:ed)?\b|(?:done|finished)\W*$",
    re.IGNORECASE,
)
_LACKS_A_TOOL = re.compile(rf"[ /](?:{TOOLS.pattern}): (?:command )?not found|(?:named|spawn:) ['`]?pytest")
_FRAME = re.compile(r'File "(?!<|/tests/|/usr/|\S*/(?:site-packages|lib/python))')  # in the code under test


def _lines(output: str) -> list[str]:
    lines = (line.strip()[:_LONGEST_LINE] for line in _COLOUR.sub("", output).splitlines())
    return [line for line in lines if line and not _ECHOED.match(line)]


def shown_results(output: str) -> tuple[bool, bool]:
    """Whether it shows a check that passed, and one that did not. Tests that began and never ended did not."""
    lines = _lines(output)
    passed, failed, started = (any(map(pattern.search, lines)) for pattern in (_PASSED, _FAILED, _STARTED))
    return passed, failed or (started and not passed and not any(map(NO_TESTS.search, lines)))


def _is_fault(line: str) -> bool:
    of_set_up = _ERROR.search(line) and _SET_UP.search(line) and not _LOCAL.search(line)
    of_a_program = _OF_A_PROGRAM.match(line) and (of_set_up or _CANNOT_RUN.search(line))
    return bool(of_a_program or (NO_TESTS.search(line) and "/app/" not in line))  # there, the agent was to write them


def _judged(lines: list[str], output: str) -> bool:
    """Whether it has a test's result, a verdict or a score, or ran the code under test."""
    return any(shown_results(output)) or any(map(_SCORE.search, lines)) or any(map(_FRAME.match, lines))


def last_words(output: str) -> list[str] | None:
    """The errors and the end of an output that judged nothing. None if it did, as by a number or a local request."""
    lines = _lines(output)
    if _judged(lines, output) or any(_NUMBER.fullmatch(line) or _LOCAL.search(line) for line in lines[-1:]):
        return None
    return [*filter(_is_fault, lines[:-3]), *lines[-3:]]


def setup_errors(output: str) -> list[str]:
    """The lines that show why no test ran. Empty if any test or verdict is there, or the grader went on."""
    lines = _lines(output)
    if _judged(lines, output):
        return []
    faults = [n for n, line in enumerate(lines) if _is_fault(line)]
    if faults and (_LACKS_A_TOOL.search(lines[faults[-1]]) or all(map(_GOES_ON.match, lines[faults[-1] + 1 :]))):
        return [lines[n] for n in faults]
    return [line for line in lines[-1:] if _INSTALLING.match(line)]
