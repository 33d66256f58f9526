"""The two research judges. They share their instructions, answer and checks, and differ in what they may see."""

import dataclasses
from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.annotation.judges.base import Judge, Judgement, category_list
from atlas_core.annotation.judges.chat import (
    BYTES_PER_TOKEN,
    BadReply,
    ImagesRefused,
    Prompt,
    Reply,
    TwoAnswers,
    estimate_tokens,
)
from atlas_core.annotation.judges.parts import split
from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.research.answer import Analysis, analysis_md, strongest_findings
from atlas_core.annotation.judges.research.conversation import MAX_CALLS, TOOLS, ToolConversation
from atlas_core.annotation.judges.research.evidence import Evidence, both_ends
from atlas_core.annotation.judges.research.tools import PAGE_CHARACTERS, FolderTools
from atlas_core.errors import UsageError
from atlas_core.importers.research.artifacts import open_artifacts
from atlas_core.records import Run
from atlas_core.scoring.population import HAS_FOLDER, HAS_RESEARCH_TRANSCRIPT
from atlas_core.store import research as store
from atlas_core.taxonomy import ARFT_GRADES, ARFT_TAXONOMY
from atlas_core.text import one_line

_SOURCES = '"step N" for a step of the transcript, "transcript" for any other part of it, "report", "decision"'
_ANSWER_TOKENS = 2000
_ENVELOPE_TOKENS = 60  # the JSON around two messages


class _ResearchJudge(Judge):
    version = "2"
    fixed_taxonomies = (ARFT_TAXONOMY,)

    def _instructions(self, evidence: str, sources: str) -> str:
        return self.prompt_text("research", evidence=evidence, sources=sources, menu=category_list(self.taxonomies[0]))

    def _judgement(
        self, run: Run, evidence: Evidence, analyses: Sequence[Analysis], seen: Sequence[str], failed: bool
    ) -> Judgement:
        """A failed judgement keeps its sound findings as labels, but has no analysis: that would cite the rest."""
        # As in ARFT, a pattern is the whole run's, wherever its evidence lies.
        labels = [
            replace(
                self.label(run, ARFT_TAXONOMY, x.code, None, ARFT_GRADES[x.grade], x.explanation, evidence.cited(x)),
                rule=x.grade,
            )
            for x in strongest_findings(analyses)
        ]
        if failed:
            return Judgement(labels, failed=True)
        metadata = [f"Model-labelled by {self.labeller.name}", *seen]
        return Judgement(labels, extra=analysis_md(run, analyses, self.taxonomies[0], metadata))

    def store(self, connection: Connection, judgements: Mapping[int, Judgement]) -> None:
        store.put_analyses(connection, [(key, self.labeller.name, x.extra or "") for key, x in judgements.items()])


class TranscriptJudge(_ResearchJudge):
    name = "research-transcript"
    summary = "Labels a research run with ARFT's patterns in one call, from its transcript and report alone."
    eligible = HAS_RESEARCH_TRANSCRIPT

    def judge(self, run: Run, requester: Requester) -> Judgement:
        evidence = Evidence(run)
        system = self._instructions(self.prompt_text("research-transcript"), _SOURCES)
        delivered = evidence.delivered(self.settings.max_prompt_tokens // 3)
        room = self.settings.max_prompt_tokens - estimate_tokens([system, delivered]) - _ENVELOPE_TOKENS
        parts = split(run, room)
        prompts = [Prompt.of(system, part.text + delivered, Analysis, _ANSWER_TOKENS) for part in parts]
        readers = [evidence.reader(self.taxonomies[0]) for _ in parts]
        answers = requester.send_all(prompts, lambda n, reply: readers[n].read(reply))
        analyses = [x for answer, reader in zip(answers, readers, strict=True) if (x := answer or reader.standing)]
        in_parts = f", in {len(parts)} parts" if len(parts) > 1 else ""
        read = f"the whole transcript{in_parts}" if run.messages else "the report (the run has no log)"
        return self._judgement(run, evidence, analyses, [f"Read: {read}, and no file"], None in answers)


class FilesJudge(_ResearchJudge):
    name = "research"
    summary = "Labels a research run with ARFT's patterns, after looking through its code, logs and data."
    eligible = HAS_FOLDER
    later_requests = (
        "Only each run's next turn is counted. A run takes up to --max-turns requests, each holding all before it, "
        "so set --budget. Files may be sent from the folders that `atlas artifacts` lists."
    )

    def prepare(self, connection: Connection, runs: Mapping[int, Run]) -> None:
        """A missing or changed folder is a UsageError and not a failed check, because only the user can fix it."""
        if self.settings.max_turns < 2:
            raise UsageError("--max-turns must be 2 or more: one turn to look, and one to answer.")
        links = store.stored_links(connection)
        if lost := [run.run_id for run in runs.values() if run.run_id not in links]:
            raise UsageError(f"The files of run {lost[0]} were forgotten. Name them with `atlas artifacts FOLDER`.")
        self._links = {run.run_id: links[run.run_id] for run in runs.values()}
        for run_id, link in self._links.items():
            if open_artifacts(link.path).files_digest != link.files_digest:
                raise UsageError(
                    f"The files of run {run_id} have changed or left {link.path}. Say where they are with "
                    "`atlas artifacts FOLDER`, or leave such runs out with `atlas artifacts --forget-lost`."
                )

    def judge(self, run: Run, requester: Requester) -> Judgement:
        link, max_tokens = self._links[run.run_id], self.settings.max_prompt_tokens
        artifacts = open_artifacts(link.path)
        if artifacts.files_digest != link.files_digest:
            raise BadReply("files changed: they were written to while the run was being judged")
        page = min(PAGE_CHARACTERS, max_tokens * BYTES_PER_TOKEN // 12)
        files = FolderTools(artifacts, page)
        evidence = Evidence(run, files)
        conversation = ToolConversation(files, evidence.transcript, page, max_tokens)
        # The rest of the context is for tool results.
        transcript = both_ends(evidence.transcript, max_tokens // 5, " Use read_transcript for them.")
        delivered = evidence.delivered(max_tokens // 3)
        tool_instructions = self.prompt_text("research-files", turns=str(self.settings.max_turns), calls=str(MAX_CALLS))
        report_file = run.research.report_file if run.research else ""
        listing = f"The report is {one_line(report_file)}.\n{files.list_files()}" if report_file else files.list_files()
        conversation.messages += [
            {"role": "system", "content": self._instructions(tool_instructions, f"{_SOURCES}, or a file's path")},
            {"role": "user", "content": f"{transcript}{delivered}[files]\n{listing}"},
        ]
        prompt, reply = self._conclusion(conversation, requester)
        if not files.has_shown_text:
            raise BadReply("unfinished: it answered without reading any file; check that the model can call tools")
        given = "the whole transcript" if transcript == evidence.transcript else "the transcript's opening and end"
        seen = [*conversation.seen, f"Given: {given if run.messages else 'no transcript (the run has no log)'}"]
        evidence.viewed = conversation.viewed
        reader = evidence.reader(self.taxonomies[0])
        try:
            return self._judgement(run, evidence, [requester.repaired(prompt, reply, reader.read)], seen, failed=False)
        except BadReply as error:
            if not reader.standing:
                raise
            requester.record_failure(error)
            return self._judgement(run, evidence, [reader.standing], seen, failed=True)

    def _send(self, conversation: ToolConversation, requester: Requester, prompt: Prompt) -> tuple[Prompt, Reply]:
        """Sends `prompt` with the conversation as its messages, and again without images if those are refused."""
        try:
            prompt = dataclasses.replace(prompt, messages=conversation.trimmed())
            return prompt, requester.send(prompt)
        except ImagesRefused:
            conversation.remove_images()
            prompt = dataclasses.replace(prompt, messages=conversation.trimmed())
            return prompt, requester.send(prompt)

    def _conclusion(self, conversation: ToolConversation, requester: Requester) -> tuple[Prompt, Reply]:
        """Few endpoints enforce a schema while tools may be called, so the answer may need a turn of its own."""
        for turn in range(self.settings.max_turns - 1):
            choice = None if turn else "required"
            prompt, reply = self._send(conversation, requester, Prompt((), tools=TOOLS, tool_choice=choice))
            conversation.answer_calls(reply)
            if not reply.tool_calls:
                try:
                    reply.parsed(Analysis)
                except TwoAnswers:
                    raise
                except BadReply:
                    break
                return Prompt(prompt.messages, Analysis, TOOLS, "none"), reply
        conversation.messages.append({"role": "user", "content": self.prompt_text("research-closing")})
        prompt, reply = self._send(conversation, requester, Prompt((), Analysis, TOOLS, "none", _ANSWER_TOKENS))
        if reply.tool_calls:
            raise BadReply("unfinished: it still called tools in its last turn; raise --max-turns")
        return prompt, reply
