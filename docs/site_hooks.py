"""Adjusts the site that MkDocs builds from these pages. `mkdocs.yml` loads it."""

import re

import griffe


def on_page_content(html, **_):
    r"""In a table's code, GitHub needs `\|` for a bar, and Python-Markdown keeps the backslash."""
    return re.sub(r"<td>.*?</td>", lambda cell: cell[0].replace(r"\|", "|"), html)


class WithoutFields(griffe.Extension):
    """Inspection would list a field's default with the docstring of its type, such as `str`."""

    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            is_attribute = not member.is_alias and member.is_attribute
            if is_attribute and not member.labels & {"property", "cached"}:
                cls.del_member(name)
