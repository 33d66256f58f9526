"""The two research judges. They share their instructions, answer and checks, and differ in what they may see."""

from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace

from atlas_core.annotation.judges.asking import Ask
from atlas_core.annotation.judges.base import Judge, Judgement, menu
from atlas_core.annotation.judges.exchange import BYTES_PER_TOKEN, BadReply, Prompt, Reply, tokens_in
from atlas_core.annotation.judges.parts import split
from atlas_core.annotation.judges.research.answer import Review, analysis_md, strongest
from atlas_core.annotation.judges.research.evidence import Evidence
from atlas_core.annotation.judges.research.inquiry import TOOLS, Inquiry
from atlas_core.annotation.judges.research.tools import PAGE_CHARACTERS, FolderTools
from atlas_core.errors import UsageError
from atlas_core.importers.arft.artifacts import DiskArtifacts
from atlas_core.records import Run
from atlas_core.scoring.population import HAS_FOLDER, HAS_RESEARCH_TRANSCRIPT
from atlas_core.store import research as store
from atlas_core.taxonomy import ARFT_GRADES, ARFT_TAXONOMY

_SOURCES = '"step N" for a step of the transcript, "transcript" for any other part of it, "report", "decision"'
_ANSWER_TOKENS = 2000
_FRAME_TOKENS = 60  # the JSON around two messages


class _ResearchJudge(Judge):
    fixed_taxonomies = (ARFT_TAXONOMY,)

    def _instructions(self, evidence: str, sources: str) -> str:
        return self.prompt_text("research", evidence=evidence, sources=sources, menu=menu(self.taxonomies[0]))

    def _judgement(self, run: Run, reviews: Sequence[Review], seen: Sequence[str]) -> Judgement:
        # As in ARFT, a pattern is the whole run's, wherever its evidence lies.
        labels = [
            replace(
                self.label(run, ARFT_TAXONOMY, x.code, None, ARFT_GRADES[x.grade], x.explanation, x.cited), rule=x.grade
            )
            for x in strongest(reviews)
        ]
        metadata = [f"Model-labelled by {self.labeller.name}", *seen]
        return Judgement(labels, extra=analysis_md(run, reviews, self.taxonomies[0], metadata))

    def store(self, connection: Connection, judgements: Mapping[int, Judgement]) -> None:
        store.put_analyses(connection, [(key, self.labeller.name, x.extra or "") for key, x in judgements.items()])


class TranscriptJudge(_ResearchJudge):
    name = "research-transcript"
    summary = "Labels a research run with ARFT's patterns in one call, from its transcript and report alone."
    eligible = HAS_RESEARCH_TRANSCRIPT

    def judge(self, run: Run, ask: Ask) -> Judgement:
        evidence = Evidence(run)
        system = self._instructions(self.prompt_text("research-transcript"), _SOURCES)
        parts = split(run, self.settings.room - tokens_in([system, evidence.delivered]) - _FRAME_TOKENS)
        prompts = [Prompt.of(system, part.text + evidence.delivered, Review, _ANSWER_TOKENS) for part in parts]
        answers = ask.each(prompts, lambda _, reply: evidence.review(reply, self.taxonomies[0]))
        reviews = [review for review in answers if review]
        if len(reviews) < len(parts):
            return Judgement(failed=True)
        in_parts = f", in {len(parts)} parts" if len(parts) > 1 else ""
        return self._judgement(run, reviews, [f"Read: the whole transcript{in_parts}, and no file"])


class FilesJudge(_ResearchJudge):
    name = "research"
    summary = "Labels a research run with ARFT's patterns, after looking through its code, logs and data."
    eligible = HAS_FOLDER
    later_requests = (
        "Only each run's next turn is counted. A run takes up to --max-turns requests, each holding all before it, "
        "so set --budget. Files may be sent from the folders that `atlas artifacts` lists."
    )

    def prepare(self, connection: Connection, runs: Mapping[int, Run]) -> None:
        """A lost folder stops the work, since it is the user's to mend and no fault of the judge."""
        if self.settings.max_turns < 2:
            raise UsageError("--max-turns must be 2 or more: one turn to look, and one to answer.")
        links = store.stored_links(connection)
        if lost := [run.run_id for run in runs.values() if run.run_id not in links]:
            raise UsageError(f"The files of run {lost[0]} were forgotten. Name them with `atlas artifacts FOLDER`.")
        self._links = {run.run_id: links[run.run_id] for run in runs.values()}
        for run_id, link in self._links.items():
            if DiskArtifacts(link.path).files_digest != link.files_digest:
                raise UsageError(
                    f"The files of run {run_id} have changed or left {link.path}. Say where they are with "
                    "`atlas artifacts FOLDER`, or leave such runs out with `atlas artifacts --forget-lost`."
                )

    def judge(self, run: Run, ask: Ask) -> Judgement:
        link, room = self._links[run.run_id], self.settings.room
        artifacts = DiskArtifacts(link.path)
        if artifacts.files_digest != link.files_digest:
            raise BadReply("files changed: they were written to while the run was being judged")
        page = min(PAGE_CHARACTERS, room * BYTES_PER_TOKEN // 12)
        files = FolderTools(artifacts, page)
        evidence = Evidence(run, files)
        inquiry = Inquiry(files, evidence.transcript, page)
        # Half of the room is kept for what the tools bring.
        whole = tokens_in(evidence.transcript) <= room // 2
        transcript = evidence.transcript if whole else f"{inquiry.transcript_page(1)}\n"
        ways = self.prompt_text("research-files", turns=str(self.settings.max_turns))
        inquiry.messages += [
            {"role": "system", "content": self._instructions(ways, f"{_SOURCES}, or a file's path")},
            {"role": "user", "content": f"{transcript}{evidence.delivered}[files]\n{files.list_files()}"},
        ]
        reply = self._conclusion(inquiry, ask)
        if not files.has_shown_text:
            raise BadReply("unfinished: it answered without reading any file; check that the model can call tools")
        seen = [*inquiry.seen, f"Given: {'the whole transcript' if whole else inquiry.transcript_seen}"]
        return self._judgement(run, [evidence.review(reply, self.taxonomies[0])], seen)

    def _conclusion(self, inquiry: Inquiry, ask: Ask) -> Reply:
        """Few endpoints enforce a schema while tools may be called, so the answer may need a turn of its own."""
        for turn in range(self.settings.max_turns - 1):
            choice = None if turn else "required"
            reply = ask(Prompt(inquiry.fitted(self.settings.room), tools=TOOLS, tool_choice=choice))
            inquiry.answer_calls(reply)
            if not reply.tool_calls:
                try:
                    reply.parsed(Review)
                except BadReply:
                    break
                return reply
        inquiry.messages.append({"role": "user", "content": self.prompt_text("research-closing")})
        reply = ask(Prompt(inquiry.fitted(self.settings.room), Review, TOOLS, "none", _ANSWER_TOKENS))
        if reply.tool_calls:
            raise BadReply("unfinished: it still called tools in its last turn; raise --max-turns")
        return reply
