"""Finds the delimiter, the header and the column names of delimited text."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from .._encoding.names import Names, folded
from .header import filled, is_header, is_plainly_header
from .options import MAX_COLUMNS, InputError, Options
from .schema import Schema, listing
from .splitting import Record, split_records, squeezed

# First cells, trimmed and in lower case, that start a row of totals or a comment.
FOOTER = r"^(?:(?:(?:grand |sub[- ]?)?totals?|sum) ?:?(?: ?\(.*\):?)?$|# )"

_DELIMITERS = "\t;|,"  # the least likely to be in a cell wins a tie
_RECORDS = 200
_TITLES = 5  # the most that can be as wide as the table


@dataclass
class Layout:
    delimiter: str
    names: list[str]
    header: list[str] | None  # as written
    first_line: int  # lines before the data
    title_lines: int
    ordinary: frozenset[str] = frozenset()  # first cells that look like footers, but are not
    is_aligned: bool = False  # whether lines are `squeezed` before they are split


def find_layout(text: str, file: str, options: Options, saved: Schema | None) -> Layout:
    delimiter = options.delimiter or {"tsv": "\t", "aligned": " "}.get(options.format or "")
    if declared := re.match(r'"?sep=([ -~\t])"?\n', text):  # Excel's own first line
        delimiter, text = delimiter or declared[1], text[declared.end() - 1 :]
    may_be_aligned = not options.format and delimiter in (None, " ")
    delimiter = delimiter or _find_delimiter(text, saved)
    if options.format == "aligned" or (
        may_be_aligned and _is_aligned(text, delimiter, options, saved)
    ):
        layout = _layout(squeezed(text.encode()).decode(), " ", file, options, saved)
        return replace(layout, is_aligned=True)
    return _layout(text, delimiter, file, options, saved)


def _layout(text: str, delimiter: str, file: str, options: Options, saved: Schema | None) -> Layout:
    records = _records(text, delimiter)
    if not records:
        return Layout(delimiter, [], None, text.count("\n"), 0)
    width = _usual_width(records)[1]
    if max(width, len(records[0].cells)) > MAX_COLUMNS:
        raise InputError(f"{file} has more than {MAX_COLUMNS:,} columns")

    if delimiter == " ":  # which splits a comment too
        records = [r for r in records if r.cells[0] != "#" or len(r.cells) == width]
    known = options.named_columns(saved.kinds if saved else ())
    at, has_header = _find_start(records, width, {folded(n) for n in known if not n.isdecimal()})
    if options.header is not None:
        at, has_header = (at if options.header and has_header is not False else 0), options.header
    elif saved and saved.dialect.header is False:
        has_header = any(map(Names(saved.kinds).find, records[at].cells))
    first = records[at]
    if has_header is None:
        raise InputError(
            f"{file}, line {first.line + 1}: this could be names or data; "
            "give --header or --no-header"
        )
    ordinary = _ordinary_first_cells(text, delimiter, width, first.line)
    if not has_header:
        names = _unwritten_names(file, records[at:], width, saved)
        return Layout(delimiter, names, None, first.line, at, ordinary)
    # R quotes its row names. Otherwise, one cell too many is more likely a comma in a value.
    is_like_r = delimiter in " \t" or text.count('\n"') >= len(records) - at - 1
    names = _header_names(first.cells, records[at + 1 :], width, is_like_r)
    return Layout(delimiter, names, first.cells, first.line + first.n_lines, at, ordinary)


def _ordinary_first_cells(text: str, delimiter: str, width: int, start: int) -> frozenset[str]:
    """Those like a footer's that have rows of data after them, as the oil company Total may."""
    if not re.search(r'(?im)^[" ]*(total|sum|# )', text):
        return frozenset()
    records = split_records(text, delimiter, None, final=True)
    rows = (r for r in records if r.line >= start and len(r.cells) == width and not r.is_blank())
    firsts = [row.cells[0].strip().lower() for row in rows]
    while firsts and re.match(FOOTER, firsts[-1]):
        firsts.pop()
    return frozenset(cell for cell in firsts if re.match(r"(totals?|sum)$|# ", cell))


def _records(text: str, delimiter: str) -> list[Record]:
    records = split_records(text, delimiter, None, final=True)
    return list(islice((record for record in records if not record.is_blank()), _RECORDS))


def _usual_width(records: list[Record]) -> tuple[int, int]:
    """How many records have the commonest number of cells, and that number."""
    widths = Counter(len(record.cells) for record in records)
    if len(widths) > 1 and len(records) < 20:
        del widths[1]  # in a short file, titles can outnumber the rows
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _find_delimiter(text: str, saved: Schema | None) -> str:
    def score(delimiter: str) -> tuple[int, int]:
        records = _records(text, delimiter) if delimiter in text else []
        count, width = _usual_width(records)
        named = sum(bool(names.find(cell)) for record in records[:1] for cell in record.cells)
        return named, count * (width > 1)

    names = Names(saved.kinds if saved else ())
    before = saved.dialect.delimiter if saved else None
    best = max(_DELIMITERS + (before or ""), key=score)
    if saved and len(saved.features()) == 1 and not score(best)[0]:
        return before or best  # perhaps a lone column of text, commas and all
    if score(best)[1]:
        return best
    return " " if not saved and score(" ")[1] else ","


def _is_aligned(text: str, delimiter: str, options: Options, saved: Schema | None) -> bool:
    """Whether runs of spaces and tabs split the rows better than the delimiter does."""
    records = _records(text, delimiter)
    count, width = _usual_width(records)
    # The delimiter leaves runs inside cells, or makes empty cells of them.
    n_runs = sum(any(re.search(r"\S\s\s+\S", cell) for cell in r.cells) for r in records)
    has_runs = n_runs > len(records) / 2
    gappy = [len(r.cells) for r in records if "" in r.cells[:-1] and delimiter in " \t"]
    was_aligned = saved and saved.dialect.format == "aligned" and (width == 1 or delimiter == " ")
    if not (has_runs or gappy or was_aligned):
        return False
    n_aligned, aligned_width = _usual_width(_records(squeezed(text.encode()).decode(), " "))
    if n_aligned != count or aligned_width == 1:
        is_better = n_aligned > count and aligned_width > 1
        return is_better and bool(has_runs or was_aligned or set(gappy) - {width})
    if saved:
        return bool(was_aligned) or (has_runs and width == 1 < len(saved.features()))
    return aligned_width > width if has_runs else delimiter == " " and not options.as_released


def _find_start(records: list[Record], width: int, known: set[str]) -> tuple[int, bool | None]:
    """The index of the first record that is no title, and whether it is a header, if clear."""
    body = [record.cells for record in records if len(record.cells) == width]
    used = [j for j in range(width) if any(row[j].strip() for row in body[len(body) // 2 :])]

    def is_full(cells: list[str]) -> bool:
        if not width - 1 <= len(cells) <= width + 1 or cells[0].startswith("# "):
            return False
        needed = used[1:] if len(used) > 2 else used  # an index column often has no name
        return all(j < len(cells) and cells[j].strip() for j in needed)

    at = next((i for i, record in enumerate(records) if is_full(record.cells)), 0)
    rows = [record.cells for record in records]
    gaps = [i for i in range(at + 1, len(records)) if _follows_blank(records, i)]
    if gaps and (i := gaps[0]) <= at + _TITLES and i + 1 not in gaps and is_full(rows[i]):
        is_repeat = any([*map(folded, rows[i])] == [*map(folded, row)] for row in rows[:i])
        if not is_repeat and is_plainly_header(rows[i], rows[i + 1 :]):
            return i, True
    verdicts = {}
    for i in range(at, -1, -1):  # a header with gaps, or of another width, comes earlier
        if i == at or len(filled(rows[i])) > 1:
            is_named = any(folded(cell) in known for cell in rows[i])
            verdicts[i] = is_named or is_header(rows[i], rows[i + 1 :])
            if verdicts[i]:
                return i, True
    is_data = [len(row) > 1 and not row[0].startswith("# ") for row in rows[:at]]
    return [*is_data, True].index(True), verdicts[at]


def _follows_blank(records: list[Record], i: int) -> bool:
    return records[i].line > records[i - 1].line + records[i - 1].n_lines


def _header_names(header: list[str], body: list[Record], width: int, is_like_r: bool) -> list[str]:
    names = [" ".join(cell.split()) for cell in header]
    while len(names) > width and not names[-1]:
        names.pop()
    if not any("".join(record.cells[len(names) :]).strip() for record in body[:1]):
        names += [""] * (width - len(names)) * _all_padded(body, width)
    if len(names) == width - 1 and is_like_r and _has_row_names(body):
        names.insert(0, "")
    return unique_names(names)


def _has_row_names(body: list[Record]) -> bool:
    """Whether the rows start with names, which R's write.table leaves out of the header."""
    names = {record.cells[0].strip() for record in body}
    return len(names) == len(body) > 2 and not any(re.fullmatch(r"-?\d*[.,]\d+", n) for n in names)


def _all_padded(body: list[Record], width: int) -> bool:
    """Whether the rows end in a delimiter that the header lacks."""
    return not any(r.cells[-1].strip() for r in body if len(r.cells) == width)


def unique_names(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for j, name in enumerate(names, 1):
        name = name or f"unnamed{j}"
        while name in unique:
            name = f"{name}.{j}"
        unique[name] = None
    return list(unique)


def _unwritten_names(file: str, rows: list[Record], width: int, saved: Schema | None) -> list[str]:
    """Without a header, the columns are the model's, with or without the target."""
    if not saved:
        return [f"column{j}" for j in range(1, width + 1)]
    labelled = list(saved.kinds)
    n = len(labelled) - (saved.kinds[labelled[-1]] == "empty")  # its own file may have been padded
    is_last = labelled[n - 1] == saved.target
    unlabelled = labelled if is_last else [name for name in labelled if name != saved.target]
    for size in (width - _all_padded(rows, width), width):
        for names, sizes in ((labelled, (n, len(labelled))), (unlabelled, (n - 1,))):
            if size in sizes:
                return unique_names([*names, ""][:width])
    raise InputError(
        f"{file} has {width} column(s) and no header, but the model reads {n}, or {n - 1} "
        f"without the target: {listing(labelled[:n])}"
    )
