"""Names for clusters and groups: their key terms, or a model's words where the user names an endpoint."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from atlas_core.annotation.judges.chat import BadReply
from atlas_core.annotation.judges.endpoint import Endpoint, NoReply, Unreachable, base_url
from atlas_core.annotation.judges.settings import KEY_VARIABLE
from atlas_core.coverage.hierarchy.clustering import Labels
from atlas_core.errors import InputError
from atlas_core.text import one_line

_TERMS = 4
_STEM = 5  # letters; two words that open alike are one term
_LONGEST_NAME = 80
_TIMEOUT_S = 120
_RETRIES = 2
_PROMPT = "Name the kind of work that these have in common, in two to six words. Reply with the name only.\n\n"


def key_terms(texts: Sequence[str], labels: Labels) -> list[str]:
    """For each label from 0, the words that most set its texts apart, by class-based TF-IDF (arXiv:2203.05794)."""
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(stop_words="english", token_pattern=r"(?u)\b[^\W\d_]{3,}\b", binary=True)
    found = vectoriser.fit_transform(texts)
    words = vectoriser.get_feature_names_out()
    counts = np.vstack([np.asarray(found[labels == n].sum(axis=0)) for n in range(labels.max() + 1)])
    scores = counts * np.log1p(counts.sum(axis=1).mean() / counts.sum(axis=0))
    names = []
    for row in scores:
        terms: dict[str, str] = {}
        for n in np.argsort(-row, kind="stable")[: _TERMS * 4]:
            if row[n] > 0:
                terms.setdefault(words[n][:_STEM], words[n])
        names.append(", ".join(list(terms.values())[:_TERMS]))
    return names


@dataclass(frozen=True)
class Judge:
    """An OpenAI-compatible endpoint. Its key is read from the environment at each call, and kept nowhere."""

    endpoint: str
    model: str

    def __post_init__(self) -> None:
        base_url(self.endpoint)

    def name(self, examples: Sequence[str]) -> str:
        message = {"role": "user", "content": _PROMPT + "\n".join(f"- {text}" for text in examples)}
        try:
            with closing(Endpoint(self.endpoint, _TIMEOUT_S, _RETRIES)) as endpoint:
                reply = endpoint.send({"model": self.model, "temperature": 0, "messages": [message]}).validated()
            if name := one_line(reply.content.strip().partition("\n")[0]).strip(" \"'*.#"):
                return name[:_LONGEST_NAME]
            cause = "gave an empty name"
        except (NoReply, Unreachable) as error:
            cause = str(error)
        except BadReply:
            cause = "gave no chat completion with a name in it"
        raise InputError(
            f"{self.endpoint} {cause}. Check --judge-url, --judge-model and {KEY_VARIABLE}; nothing was stored."
        )
