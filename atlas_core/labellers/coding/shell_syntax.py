"""Reads a script with the Bash grammar of tree-sitter, and lists its simple commands. Nothing is ever run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point

_BASH = Language(tree_sitter_bash.language())
_MAX_SCRIPT_LENGTH = 50_000
_MAX_PIPES = 2000  # the grammar takes quadratic time over one pipeline
# It also reads broken syntax, and a here-document's line with many `$`, again and again. Real scripts stay far below.
_MAX_BYTES_READ = 10_000_000
_ALWAYS_READABLE = 4000  # bytes, which even read from each one to the end are within that limit
_SIMPLE = {"command", "declaration_command", "unset_command", "test_command"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_GROUPS = {"subshell", "compound_statement", "for_statement", "while_statement", "if_statement"}
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')


@dataclass
class SimpleCommand:
    words: list[str]  # without their quotes; `$NAME` and `$(…)` stay as they were typed
    outputs: list[str] = field(default_factory=list)
    appends: bool = False
    input: str = ""
    piped: bool = False


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: Node) -> str:
    kind = node.type
    if kind in ("concatenation", "command_name"):
        return "".join(map(_word, node.children))
    text = _text(node)
    if kind == "raw_string":
        return text[1:-1]
    if kind == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n").replace("\\'", "'")
    if kind == "string":
        return _ESCAPE_IN_QUOTES.sub(r"\1", text[1:-1])
    return _ESCAPE.sub(r"\1", text) if kind == "word" and "\\" in text else text


def _redirect(command: SimpleCommand, node: Node) -> None:
    if node.type == "file_redirect":
        operator = next((child.type for child in node.children if not child.is_named), "")
        target, *rest = [_word(child) for child in node.children_by_field_name("destination")] or [""]
        command.words += rest  # the grammar takes the words after a redirection for its targets
        if operator in (">", ">>", "&>", "&>>", ">|") and target and not target.startswith("/dev/"):
            command.outputs.append(target)
            command.appends = command.appends or operator.endswith(">>")
    elif node.type == "herestring_redirect":
        command.input = "".join(map(_word, node.named_children[-1:]))
    else:
        command.words += map(_word, node.children_by_field_name("argument"))
        for child in node.named_children:
            if child.type == "heredoc_body":
                command.input = _text(child)
            elif child.type == "file_redirect":
                _redirect(command, child)
            elif child.type == "pipeline" and child.children[0].type == "|":
                command.piped = True


def _simple(parts: list[Node], redirects: list[Node], piped: bool) -> SimpleCommand:
    command = SimpleCommand([], piped=piped)
    for child in parts:
        if child.type in _REDIRECTS:
            _redirect(command, child)
        elif command.words or child.type not in ("variable_assignment", "subshell"):
            command.words.append(_word(child))
    for redirect in redirects:
        _redirect(command, redirect)
    return command


def _is_quick_to_parse(source: bytes) -> bool:
    left = _MAX_BYTES_READ

    def read(position: int, _: Point) -> bytes:
        nonlocal left
        chunk = source[position : position + 64] if left > 0 else b""
        left -= len(chunk)
        return chunk

    Parser(_BASH).parse(read)
    return left > 0


def _syntax_tree(script: str) -> Node:
    """Of a script that would take too long, that of its start."""
    source = "|".join(script[:_MAX_SCRIPT_LENGTH].split("|")[:_MAX_PIPES]).encode(errors="replace")
    if len(source) > _ALWAYS_READABLE and not _is_quick_to_parse(source):
        source = source[:_ALWAYS_READABLE]
    return Parser(_BASH).parse(source + b"\n").root_node


def simple_commands(script: str) -> Iterator[SimpleCommand]:
    """In the order in which they run: a `$(…)` comes before the command that holds it. Broken syntax is skipped."""
    # A node, the redirections that apply to its last command, and whether that feeds a pipe.
    stack: list[SimpleCommand | tuple[Node, list[Node], bool]] = [(_syntax_tree(script), [], False)]
    while stack:
        entry = stack.pop()
        if isinstance(entry, SimpleCommand):
            yield entry
            continue
        node, redirects, piped = entry
        kind, children = node.type, node.named_children
        if kind in _SIMPLE:
            stack.append(_simple(node.children, redirects, piped))
            text = node.text or b""
            if b"(" in text or b"`" in text:
                stack += ((child, [], False) for child in reversed(children))
        elif kind == "redirected_statement":
            own, body = [child for child in children if child.type in _REDIRECTS], node.child_by_field_name("body")
            stack += ((child, [], False) for child in reversed(own))
            stack.append((body, own + redirects, piped) if body else _simple(own, redirects, piped))
        elif kind in _GROUPS and redirects:
            stack.append(_simple([], redirects, piped))
            stack += ((child, [], piped) for child in reversed(children))
        elif children:
            stack.append((children[-1], redirects, piped))
            stack += ((child, [], kind == "pipeline") for child in reversed(children[:-1]))
