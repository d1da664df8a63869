"""Warns of values that are legal, but most likely do not mean to a model what the user thinks."""

import itertools
import re
import reprlib
from collections.abc import Callable, Collection, Iterable
from typing import Any

from .._checks import warn
from .crosses import is_crossed
from .dates import spells_date, spells_period
from .decisions import Decisions
from .features import Feature, Kind
from .numbers import spells_number
from .vocabulary import Vocabulary
from .words import cell_text

MOST_JUDGED = 100  # of a feature's categories; the later ones are taken on trust
ENOUGH = 10  # distinct categories that are all alike, as a few can be versions or titles
SENTENCE_WORDS = 4

_FRACTION = re.compile(r"\d[.,]\d|\.\d|\d[eE][-+]\d")
_KEEP = "If they are categories, say so with categorical=[{name!r}]"

# What strings can be mistaken for, with a test and the cure.
_DISGUISES: dict[str, tuple[Callable[[str], bool], str]] = {
    "numbers": (
        lambda text: bool(_FRACTION.search(text)) and spells_number(text),
        "convert them with float(), or read the file with sl.read",
    ),
    "dates": (
        lambda text: spells_date(text) or spells_period(text),
        "convert them to datetimes, or read the file with sl.read",
    ),
    "sentences": (
        lambda text: len(text.split()) >= SENTENCE_WORDS,
        "to learn from the words, make the model with text=[{name!r}]",
    ),
}


class Doubts:
    """Each kind of doubt is raised once. That is not saved, so predicting changes no model."""

    def __init__(self) -> None:
        self._raised: list[str] = []
        self._not_text: dict[Any, None] = {}  # names that are known to have no learned words

    def about_features(self, new: Iterable[Feature], vocabulary: Vocabulary) -> None:
        """Judge features that the vocabulary lacks, be they learned or only predicted."""
        strings: dict[Any, list[str]] = {}
        for kind, name, detail in new:
            if kind == Kind.CATEGORY and isinstance(detail, str):
                strings.setdefault(name, []).append(detail)
            elif kind == Kind.NUMBER and name in vocabulary.categories:
                self._about_number(name, vocabulary.categories[name])
        for name, values in strings.items():
            self.about_strings(name, values, vocabulary)

    def about_strings(self, name: Any, new: list[str], vocabulary: Vocabulary) -> None:
        learned = vocabulary.categories.get(name, ())
        if len(learned) >= MOST_JUDGED and name not in vocabulary.numbers:
            return
        meanings, new = vocabulary.meanings, new[:MOST_JUDGED]
        if name in meanings.codes or (meanings.decisions and name in meanings.decisions.kinds):
            return
        if is_crossed(name, meanings):
            return
        if name in vocabulary.numbers and (text := next(filter(_is_number_in_a_file, new), None)):
            self._raise(
                "numbers",
                f"feature {name!r} was learned as a number, so the string {text!r} is a category "
                "that has nothing to do with it; convert it with float(), or give sl.read "
                f"kinds={{{name!r}: 'number'}}",
            )
        if not learned and self._has_words(name, vocabulary):
            self._raise(
                "sentences",
                f"feature {name!r} was learned as word counts, so a whole string has nothing to do "
                f"with them; read it with sl.read, or learn with text=[{name!r}]",
            )
        values = [*(value for value in learned if isinstance(value, str)), *new]
        for what, (looks_like, cure) in _DISGUISES.items():
            if len(values) >= ENOUGH and what not in self._raised and any(map(looks_like, new)):
                alike = list(filter(looks_like, values))
                if len(alike) >= max(ENOUGH, len(values) / 2):
                    self._raise(
                        what,
                        f"feature {name!r} holds {what} as strings, such as "
                        f"{reprlib.repr(alike[0])}, and each string is a category of its own; "
                        + f"{cure}. {_KEEP}".format(name=name),
                    )

    def about_label(self, label: Any, known: Collection[Any], decisions: Decisions | None) -> None:
        """Judge a label that is about to become a class."""
        if "labels" in self._raised:
            return
        is_text, text = isinstance(label, str), _label_text(label)
        ignores_case = decisions is not None and not decisions.keeps_case
        for other in known:
            has_other_type = isinstance(other, str) != is_text
            if (has_other_type or ignores_case) and _label_text(other) == text:
                self._raise(
                    "labels",
                    f"the labels {other!r} and {label!r} are different classes; "
                    "if they are meant as one, give every label the same type and spelling",
                )
            elif has_other_type and decisions:
                self._raise(
                    "labels",
                    f"the label {label!r} is a new class, unlike those of the files that taught "
                    f"the model, such as {other!r}",
                )

    def _about_number(self, name: Any, categories: Collection[Any]) -> None:
        for text in itertools.islice(categories, MOST_JUDGED):
            if isinstance(text, str) and _is_number_in_a_file(text):
                self._raise(
                    "numbers",
                    f"feature {name!r} was learned as strings, such as {text!r}, so a number has "
                    "nothing to do with them; give it one type, or make the model with "
                    f"categorical=[{name!r}]",
                )

    def _has_words(self, name: Any, vocabulary: Vocabulary) -> bool:
        if name in self._not_text or "sentences" in self._raised:
            return False
        prefix = f"{name}:"
        first_names = itertools.islice(vocabulary.numbers, 100 * MOST_JUDGED)
        if any(isinstance(known, str) and known.startswith(prefix) for known in first_names):
            return True
        if vocabulary.size and len(self._not_text) < 100 * MOST_JUDGED:
            self._not_text[name] = None
        return False

    def _raise(self, topic: str, message: str) -> None:
        if topic not in self._raised:
            self._raised.append(topic)
            warn(message, RuntimeWarning)


def _is_number_in_a_file(text: str) -> bool:
    """Python's booleans are numbers."""
    return spells_number(text) or text.lower() in ("true", "false")


def _label_text(label: Any) -> str:
    text = cell_text(label).strip().lower().removeprefix("+").removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
