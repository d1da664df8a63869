"""Lets an option be described once, and shown by `help()` wherever it is taken."""

import functools
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

_Documented = TypeVar("_Documented")

_SECTION = re.compile(r"\n\n(Args|Keyword Args|Attributes):((?:\n    .*)+)")
_ENTRY = re.compile(r"\n    (\w+): .*(?:\n        .*)*")
_CLOSING = re.compile(r"\n\n(?:Returns|Yields|Raises|Examples):\n|\Z")


def inherit_docs(*sources: Any, but: Collection[str] = ()) -> Callable[[_Documented], _Documented]:
    """Complete a docstring's sections from those of its base classes, and then of `sources`.

    The first description of a name is used. It goes under `Args` if the signature has that name,
    and otherwise under `Keyword Args` if there are `**options`. A class inherits `Attributes` too.
    The names in `but` are left out.
    """

    def decorate(target: Any) -> Any:
        if not __doc__:  # python -OO
            return target
        bases = getattr(target, "__mro__", [target])
        entries = _entries(*bases, *sources, headings=("Args", "Keyword Args"), but=but)
        parameters = inspect.signature(target).parameters
        named = {name: entries[name] for name in parameters if name in entries}
        hidden = {name: entry for name, entry in entries.items() if name not in parameters}
        sections = {
            "Args": named,
            "Keyword Args": hidden if "options" in parameters else {},
            "Attributes": _entries(*bases, headings=("Attributes",), but=but),
        }
        added = "".join(f"\n\n{k}:{''.join(own.values())}" for k, own in sections.items() if own)
        prose = _SECTION.sub("", inspect.cleandoc(target.__doc__))
        target.__doc__ = _CLOSING.sub(lambda closing: added + closing[0], prose, count=1)
        return target

    return decorate


def _entries(*owners: Any, headings: Collection[str], but: Collection[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for owner in owners:
        for heading, name, entry in _parsed(owner.__doc__ or ""):
            if heading in headings and name not in but:
                found.setdefault(name, entry)
    return found


@functools.cache
def _parsed(docstring: str) -> list[tuple[str, str, str]]:
    sections = _SECTION.findall(inspect.cleandoc(docstring))
    return [(heading, e[1], e[0]) for heading, body in sections for e in _ENTRY.finditer(body)]
