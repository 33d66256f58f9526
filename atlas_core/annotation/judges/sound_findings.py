"""Reads an answer and its repair, and keeps the findings that hold whatever becomes of the rest."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from atlas_core.annotation.judges.chat import BadReply, Reply


@dataclass
class FindingsReader:
    """For one request, whose answer has a list of `findings`."""

    answer: Any  # the answer's type
    check: Callable[[Any], None]  # raises BadReply if the answer as a whole is wrong
    problem: Callable[[Any], str]  # what is wrong with a finding, or ""
    identity: Callable[[Any], Hashable]  # the same for a finding and its reworded form
    standing: Any = None  # the latest coherent answer with only its sound findings, if it has any
    unsound: tuple[Any, ...] = ()  # the rest of that answer's findings
    _found_fault: bool = False

    def read(self, reply: Reply) -> Any:
        """The answer. Raises BadReply, naming all that a repair must put right."""
        answer = reply.parsed(self.answer)
        if self._found_fault and not answer.findings:
            raise BadReply("contradictory: asked to repair its findings, it withdrew them all")
        checked = [(finding, self.problem(finding)) for finding in answer.findings]
        problems = list(dict.fromkeys(problem for _, problem in checked if problem))
        self._found_fault = bool(problems)
        try:
            self.check(answer)
        except BadReply as error:
            raise BadReply("; ".join([*problems, str(error)])) from None
        sound = [finding for finding, problem in checked if not problem]
        if self.standing:  # a repair may give only what it changed
            repeated = set(map(self.identity, sound))
            sound += [finding for finding in self.standing.findings if self.identity(finding) not in repeated]
        answer = replace(answer, findings=sound)
        if problems:
            self.standing = answer if sound else None
            self.unsound = tuple(finding for finding, problem in checked if problem)
            raise BadReply("; ".join(problems))
        return answer
