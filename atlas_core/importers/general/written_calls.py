"""Calls that a model wrote into its text for the harness to run, and the messages that hold their output.

Text is a call only where the conversation shows that such text was run. A code block in an answer is none, and nor
is a call that a model wrote out when it should have used the API's tools.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from atlas_core.files.json_text import loads_or_text
from atlas_core.importers.chat import as_dict, as_list, call_arguments, data_text
from atlas_core.importers.general.parts import any_call
from atlas_core.importers.swe_agent_commands import command_call
from atlas_core.importers.unread import CALLS, unread
from atlas_core.records import Call, Message

# A closing tag is often the stop sequence, so each body may also run to the end. That keeps the search linear, too.
_FUNCTION = re.compile(r'<(?:function=|invoke name=")([\w.:/-]{1,200})"?>(.*?)(?:</(?:function|invoke)>|\Z)', re.DOTALL)
_PARAMETER = re.compile(r'<parameter(?:=| name=")([^<>"]{1,200})"?>\n?(.*?)\n?(?:</parameter>|\Z)', re.DOTALL)
_TOOL_CALL = re.compile(r"<(tool_call|functioncall)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_ARGUMENT = re.compile(r"<arg_key>([^<]{1,200})</arg_key>\s*<arg_value>(.*?)(?:</arg_value>|\Z)", re.DOTALL)
_EXECUTE = re.compile(r"<(execute(?:_bash|_ipython)?|bash)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_REACT = re.compile(r"^Action: ?([\w.-]{1,80})\s{1,9}Action Input:(.*?)(?=^Observation:|^Action:|\Z)", re.S | re.M)
_BARE = re.compile(r"\s{0,9}(?:\[TOOL_CALLS\]|<\|python_tag\|>)?\s{0,9}(?=[\[{])")  # Mistral's and Llama's JSON
_ENDS_ON_A_TAG = re.compile(r"</(?!think|answer)\w{1,40}>\s*\Z")
_FENCE = re.compile(r"^```([\w+-]*)[ \t]*\r?\n(.*?)(?:^```[ \t\r]*$|\Z)", re.DOTALL | re.MULTILINE)
_RESPONSE = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)
_SHELLS = ("", "bash", "sh", "shell", "zsh", "mswea_bash_command")
_SUBMITS = re.compile(r"submit\Z|echo \w*(?:SUBMIT|AGENT)_FINAL_OUTPUT")
_SWE_AGENT_PROMPT = re.compile(r"\(Open file: (?:n/a|(.{0,1000}))\)\n.{0,1000}+\nbash-\$\s*\Z")
_HEADING = re.compile(r"\s*(?:OBSERVATION:|Observation:|EXECUTION RESULT of \[[^\]\n]{0,200}\]:)[ \t]*\n?")
_OUTPUT = re.compile(
    r"\s*(?:<(?:tool_response|tool_results?|function_results?|returncode|output|observation|exception)>|exit code\b"
    r"|(?:observation|function response|(?:the |command |execution |terminal |tool )?(?:output|result))"
    r"(?: of [^:\n]{1,200})?:|(?:new|current) terminal (?:output|state):)",
    re.IGNORECASE,
)
_LOOKS_LIKE_A_CALL = re.compile(
    r"<function[=_]|<function_?calls?>|<tool_(?:call|use)|<invoke\b|\[TOOL_CALLS\]|<\|(?:python_tag|tool.call)"
    r'|<｜tool|^Action(?: Input)?:|^Act:|"(?:name|tool)": ?"[\w.-]{1,80}",\s{0,20}"(?:arguments|parameters|args)"',
    re.MULTILINE,
)


class _Written(NamedTuple):
    rest: str  # of the reply
    calls: list[Call]
    opening: str  # how a prompt that teaches this syntax would show it


def _function(match: re.Match[str]) -> list[Call]:
    return [Call(match[1], dict(_PARAMETER.findall(match[2])) or call_arguments(match[2].strip()))]


def _tool_call(match: re.Match[str]) -> list[Call]:
    body = match[2].strip()
    if body.startswith("<function="):
        return [call for inner in _FUNCTION.finditer(body) for call in _function(inner)]
    if name := re.match(r"([\w.-]+)\s*(?:<arg_key>|\Z)", body):  # GLM
        return [Call(name[1], dict(_ARGUMENT.findall(body)))]
    value = loads_or_text(body)
    if isinstance(value, str) and (name := re.search(r"""["']name["']: ?["']([\w.-]+)""", body)):
        return [Call(name[1], body)]  # the model's JSON is broken
    calls = [as_dict(call) for call in as_list(value) or [value]]
    return [any_call(call) for call in calls if call]


def _command(is_shell: bool, code: str) -> Call:
    return Call("bash", {"command": code.strip()}) if is_shell else Call("python", {"code": code.strip()})


_TAGS: dict[re.Pattern[str], Callable[[re.Match[str]], list[Call]]] = {
    _TOOL_CALL: _tool_call,
    _FUNCTION: _function,
    _EXECUTE: lambda match: [_command(match[1].endswith("bash"), match[2])],
    _REACT: lambda match: [Call(match[1], call_arguments(match[2].strip()))],
}


def _is_quoted(before: str) -> bool:
    return before.endswith("`") or before.count("```") % 2 == 1


def _tagged(text: str) -> _Written | None:
    firsts = [match for pattern in _TAGS if (match := pattern.search(text))]
    first = min(firsts, key=lambda match: match.start(), default=None)  # later tags may lie in its arguments
    if first and not _is_quoted(text[: first.start()]):
        calls = [_TAGS[first.re](match) for match in first.re.finditer(text)]
        if all(calls):
            rest = re.sub(r"</?function_calls>", "", first.re.sub("", text)).strip()
            return _Written(rest, [call for each in calls for call in each], re.split(r"[=>\s]", first[0])[0])
    if (bare := _BARE.match(text)) and '"name"' in text:
        value = loads_or_text(text[bare.end() :])
        listed = [as_dict(call) for call in as_list(value) or [value]]
        if all(call.get("name") and call.keys() & {"arguments", "parameters"} for call in listed):
            return _Written("", list(map(any_call, listed)), "[TOOL_CALLS]")
    if '"keystrokes"' in text:  # Terminus answers with one JSON object
        reply = as_dict(loads_or_text(text[text.find("{") : text.rfind("}") + 1]))
        if calls_made := [Call("bash_command", command) for command in as_list(reply.pop("commands", None))]:
            return _Written("\n".join(v for v in reply.values() if isinstance(v, str)), calls_made, '"keystrokes"')
    return None


def _fenced(text: str, before: str = "") -> _Written | None:
    """The last block of a reply, which is the one that SWE-agent runs."""
    blocks = [block for block in _FENCE.finditer(text) if block[1].lower() in (*_SHELLS, "python", "py")]
    if not blocks or not (last := blocks[-1])[2].strip():
        return None
    rest = f"{text[: last.start()]}{text[last.end() :]}".strip()
    if state := _SWE_AGENT_PROMPT.search(before[-1000:]):
        return _Written(rest, [command_call(last[2].strip(), {"open_file": state[1]})], "```")
    return _Written(rest, [_command(last[1].lower() in _SHELLS, last[2])], "```")


def _is_output(message: Message | None) -> bool:
    if message is None or message.role != "user":
        return message is not None and message.role == "tool"
    return bool(_OUTPUT.match(message.content)) or message.content.rstrip().endswith("\nbash-$")


def _calls_that_ran(messages: Sequence[Message]) -> dict[int, _Written]:
    replies = [n for n, m in enumerate(messages) if m.role == "assistant" and not m.tool_calls]
    following = dict(enumerate(messages[1:]))
    tagged = {n: found for n in replies if (found := _tagged(messages[n].content))}
    if any(message.tool_calls for message in messages):
        return {n: found for n, found in tagged.items() if n in following and following[n].role == "tool"}
    blocks = ((n, _fenced(messages[n].content, messages[n - 1].content)) for n in replies if n not in tagged)
    fenced = {n: found for n, found in blocks if found}
    written = tagged if tagged and len(tagged) >= sum(_is_output(following.get(n)) for n in fenced) else fenced
    answered = {n for n in written if _is_output(following.get(n))}
    prompt = "\n".join(message.content for message in messages[: min(replies, default=0)])
    # In an agent's loop, every reply but the last is a command.
    continued = [n for n in replies if n in following]
    is_loop = bool(continued) and all(n in written for n in continued)
    if written is tagged:
        return tagged if answered or is_loop or any(found.opening in prompt for found in tagged.values()) else {}
    taught = any(m.role == "system" and "```" in m.content and "command" in m.content.lower() for m in messages)
    if not (is_loop and taught) and 2 * len(answered) <= len(continued):
        if is_loop and len(continued) > 2 and all(written[n].calls[0].name == "bash" for n in continued):
            for n in set(continued) - answered:
                unread(CALLS, messages[n].content)
        return {n: written[n] for n in answered}

    def ran(n: int) -> bool:
        call = written[n].calls[0]
        if n not in following:  # an answer may end on a code block too
            return call.name == "submit" or bool(_SUBMITS.match(str(as_dict(call.arguments).get("command"))))
        is_only_block = not _fenced(written[n].rest) and call.name != "python"
        return n in answered or (taught and is_only_block)

    return {n: found for n, found in written.items() if ran(n)}


def _results(output: Message, calls: int) -> list[Message]:
    """One message may answer several calls, with a tag for each or as a JSON list."""
    texts: list[Any] = []
    rest = ""
    if output.content.lstrip().startswith("<tool_response>"):
        texts = [text.strip() for text in _RESPONSE.findall(output.content)]
        rest = _RESPONSE.sub("", output.content).strip()
    elif calls > 1 and len(listed := as_list(loads_or_text(output.content))) == calls:
        texts = [data_text(each) for each in listed]
    elif output.role == "user" and (heading := _HEADING.match(output.content)):
        texts = [output.content[heading.end() :]]
    results = [replace(output, role="tool", content=text) for text in texts or [output.content]]
    return [*results, Message("user", rest)] if rest else results


def _seems_a_call(reply: Message, following: Message | None) -> bool:
    """By its syntax, or because what follows reads as its output."""
    after_tag = following and following.content[:1] in ("<", "[") and _ENDS_ON_A_TAG.search(reply.content[-200:])
    return bool(_LOOKS_LIKE_A_CALL.search(reply.content) or _is_output(following) or after_tag)


def with_written_calls(messages: Sequence[Message]) -> Iterator[Message]:
    """The conversation with those calls as calls, and their output as results. Other call-like text is reported."""
    written = _calls_that_ran(messages)
    # Where results have a role or a tag of their own, a user's plain message is no result.
    marked = any(m.role == "tool" or m.content.lstrip().startswith("<tool_response>") for m in messages)
    waiting = 0
    for n, message in enumerate(messages):
        if found := written.get(n):
            message = replace(message, content=found.rest, tool_calls=tuple(found.calls))
        is_result = message.role == "tool" and not message.tool_call_id
        if message.role == "user" and waiting and written:
            is_result = _is_output(message) or (n - 1 in written and not marked)
        if is_result:
            is_last = n + 1 == len(messages) or messages[n + 1].role != "tool"
            results = _results(message, waiting if is_last and messages[n - 1].role == "assistant" else 1)
            waiting = max(0, waiting - len(results))
            yield from results
            continue
        # One turn may be saved as two messages: its calls, then its words.
        has_calls_before = bool(n and messages[n - 1].tool_calls)
        waiting = len(message.tool_calls)
        following = messages[n + 1] if n + 1 < len(messages) else None
        if message.role == "assistant" and not (waiting or has_calls_before) and _seems_a_call(message, following):
            unread(CALLS, message.content)
        yield message
