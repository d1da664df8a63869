"""Users' text in messages."""


def printable(text: str) -> str:
    """The text with line breaks and terminal controls spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
