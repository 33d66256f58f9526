"""The base class of model judges."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import TYPE_CHECKING, Any, ClassVar

from atlas_core.annotation.judges.requester import Requester
from atlas_core.annotation.judges.settings import Settings
from atlas_core.errors import UsageError
from atlas_core.paths import DATA_DIR
from atlas_core.records import Check, Impact, Label, Labeller, Run, Step, Task, digest
from atlas_core.scoring.population import HAS_STEPS
from atlas_core.taxonomy import Taxonomy

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection


@dataclass(frozen=True)
class Judgement:
    """A judge's result for one run. The engine turns it into a check for each of the judge's taxonomies."""

    labels: Sequence[Label] = ()
    not_applicable: Sequence[str] = ()  # codes, or a taxonomy's name for all of its codes
    failed_steps: Sequence[int] = ()
    failed: bool = False
    extra: Any = None  # for the judge's own `store`


@cache
def prompt_template(name: str) -> Template:
    return Template((DATA_DIR / "prompts" / f"{name}.txt").read_text(encoding="utf-8"))


def category_list(taxonomy: Taxonomy) -> str:
    return "\n".join(f"- {c.code} ({c.name}): {c.definition}" for c in taxonomy.categories)


class Judge(ABC):
    name: ClassVar[str]  # on the command line
    title: ClassVar[str] = ""  # in its labeller's name, where that is not "NAME judge"
    summary: ClassVar[str]
    version: ClassVar[str] = "1"  # of its prompts
    aware: ClassVar[bool] = True
    fixed_taxonomies: ClassVar[tuple[str, ...]] = ()  # none: the one that the user chose
    eligible: ClassVar[str] = HAS_STEPS  # which runs it can read
    later_requests: ClassVar[str] = ""  # for a judge whose next request depends on a reply: what a dry run cannot count

    def __init__(self, settings: Settings, known: Mapping[str, Taxonomy]) -> None:
        if unknown := [name for name in self.taxonomy_names(settings) if name not in known]:
            raise UsageError(f"There is no taxonomy {unknown[0]!r}. Choose from: {', '.join(known)}.")
        self.settings = settings
        self.taxonomies = [known[name] for name in self.taxonomy_names(settings)]
        name = f"{self.title or f'{self.name} judge'} v{self.version} ({settings.model})"
        description = f"{self.summary} Model-labelled by {settings.model}."
        self.labeller = Labeller(name, "judge", self.aware, self.version, description)

    def taxonomy_names(self, settings: Settings) -> tuple[str, ...]:
        return self.fixed_taxonomies or (settings.taxonomy,)

    def shown(self, run: Run) -> Run:
        """All that `judge` is given: nothing of the outcome, the answer key, the grading or anyone's labels."""
        return Run(
            *(run.benchmark, run.model, run.task_id, "unscored", run.run_id),
            origin=run.origin,
            task=Task(run.task.instruction),
            policy=run.policy,
            messages=run.messages,
            steps=run.steps,
            coding=run.coding,
            research=run.research,
        )

    @abstractmethod
    def judge(self, run: Run, requester: Requester) -> Judgement:
        """Runs in a worker thread, and must ask the same things given the same replies. BadReply fails the check."""

    def register(self, connection: "Connection") -> None:  # noqa: B027
        """Stores what must be known of the judge before its first request leaves."""

    def prepare(self, connection: "Connection", runs: Mapping[int, Run]) -> None:  # noqa: B027
        """Reads what else the judge needs for the next runs, which are given by key."""

    def store(self, connection: "Connection", judgements: Mapping[int, Judgement]) -> None:  # noqa: B027
        """Stores each `extra`, in the transaction that stores the labels. A failed judgement has none."""

    def prompt_text(self, name: str, **values: str) -> str:
        """data/prompts/NAME-vVERSION.txt, with each $value filled in."""
        return prompt_template(f"{name}-v{self.version}").substitute(values).strip()

    def label(
        self,
        run: Run,
        taxonomy: str,
        code: str,
        step: Step | None = None,
        impact: Impact | None = None,
        explanation: str = "",
        evidence: str = "",
    ) -> Label:
        message, call, number = (step.message, step.call, step.number) if step else (None, None, None)
        finding_id = digest([run.run_id, self.labeller.name, taxonomy, code, message, call, explanation], 12)
        return Label(
            self.labeller.name, taxonomy, code, impact, explanation, evidence, None, message, call, number, finding_id
        )

    def checks(self, judgement: Judgement, chance: float | None) -> list[Check]:
        inapplicable = set(judgement.not_applicable)
        return [
            Check(
                self.labeller.name,
                taxonomy.name,
                taxonomy.codes,
                self.labeller.version,
                not_applicable=tuple(code for code in taxonomy.codes if {code, taxonomy.name} & inapplicable),
                failed=taxonomy.codes if judgement.failed else (),
                random_sample=chance is not None,
                chance=chance,
                failed_steps=tuple(judgement.failed_steps),
            )
            for taxonomy in self.taxonomies
        ]
