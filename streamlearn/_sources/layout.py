"""Finds the delimiter, the header and the column names of delimited text."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from .dates import is_date
from .numbers import MISSING_NUMBER, is_number
from .options import MAX_COLUMNS, InputError, Options
from .schema import Names, Schema, fold
from .splitting import Record, split_records

TOTALS = ("total", "total:", "totals", "grand total")

_DELIMITERS = "\t;|,"  # the least likely to be in a cell wins a tie
_RECORDS = 200


@dataclass
class Layout:
    delimiter: str
    names: list[str]
    header: list[str] | None  # as written
    first_line: int  # lines before the data
    title_lines: int
    has_inner_total: bool = False  # a first cell says "total" before the last row


def find_layout(text: str, file: str, options: Options, saved: Schema | None) -> Layout:
    delimiter = options.delimiter or ("\t" if options.format == "tsv" else None)
    if declared := re.match(r'"?sep=([ -~\t])"?\n', text):  # Excel's own first line
        delimiter, text = delimiter or declared[1], text[declared.end() - 1 :]
    delimiter = delimiter or _find_delimiter(text, saved)
    records = _records(text, delimiter)
    if not records:
        return Layout(delimiter, [], None, text.count("\n"), 0)
    width = _usual_width(records)[1]
    if max(width, len(records[0].cells)) > MAX_COLUMNS:
        raise InputError(f"{file} has more than {MAX_COLUMNS:,} columns")

    known = [*options.named_columns(), *(saved.kinds if saved else ())]
    at, has_header = _find_start(records, width, {fold(n) for n in known if not n.isdecimal()})
    if options.header is not None:
        at, has_header = (at if options.header and has_header else 0), options.header
    elif saved and saved.dialect.header is False:
        has_header = any(map(Names(saved.kinds).find, records[at].cells))
    first = records[at]
    inner_total = bool(re.search(rf'(?i)\n"?({"|".join(TOTALS)})\b.*\n.*\w', text))
    if not has_header:
        return Layout(delimiter, _unwritten_names(width, saved), None, first.line, at, inner_total)
    names = _header_names(first.cells, records[at + 1 :], width)
    return Layout(delimiter, names, first.cells, first.line + first.n_lines, at, inner_total)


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


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip().lower() not in MISSING_NUMBER]


def _find_start(records: list[Record], width: int, known: set[str]) -> tuple[int, bool]:
    """The index of the first record that is no title, and whether it is a header."""
    body = [record.cells for record in records if len(record.cells) == width]
    used = [j for j in range(width) if any(row[j].strip() for row in body[len(body) // 2 :])]

    def is_full(cells: list[str]) -> bool:
        if not width - 1 <= len(cells) <= width + 1 or cells[0].startswith("# "):
            return False
        needed = used[1:] if len(used) > 2 else used  # an index column often has no name
        return all(j < len(cells) and cells[j].strip() for j in needed)

    at = next((i for i, record in enumerate(records) if is_full(record.cells)), 0)
    for i in range(at, -1, -1):  # a header with gaps, or of another width, comes earlier
        cells, below = records[i].cells, records[i + 1 :]
        could_be = i == at or len(_filled(cells)) > 1
        if could_be and _is_header(cells, [record.cells for record in below], known):
            return i, True
    is_data = [len(r.cells) > 1 and not r.cells[0].startswith("# ") for r in records[:at]]
    return [*is_data, True].index(True), False


def _is_header(cells: list[str], below: list[list[str]], known: set[str]) -> bool:
    if any(fold(cell) in known for cell in cells):
        return True
    if len(cells) > 2 and cells == [str(j) for j in range(len(cells))]:
        return True  # a data frame's default names
    years = [int(cell) for cell in cells if re.fullmatch(r"(19|20)\d\d", cell)]
    is_series = len(years) > 1 and years == list(range(years[0], years[0] + len(years)))
    if is_series and len(years) == sum(map(_is_value, cells)) < len(cells):
        return True  # a column for each year
    among_values = any(map(_is_value, cells))
    like_data = False
    for j, cell in enumerate(cells[:_RECORDS]):
        if not _filled([cell]):
            continue
        column = _filled([row[j] for row in below[:50] if j < len(row) and row != cells])
        if _is_value(cell) or (among_values and re.match(r"\s*-?\d", cell)):  # perhaps mistyped
            like_data = True
        elif sum(map(_is_value, column)) > len(column) / 2:
            return True
        else:
            like_data |= cell in column or len(cell.split()) > 12
    return not like_data


def _header_names(header: list[str], body: list[Record], width: int) -> list[str]:
    names = [" ".join(cell.split()) for cell in header]
    while len(names) > width and not names[-1]:
        names.pop()
    if not any("".join(record.cells[len(names) :]).strip() for record in body[:1]):
        names += [""] * (width - len(names)) * _all_padded(body, width)
    return unique_names(names)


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


def _unwritten_names(width: int, saved: Schema | None) -> list[str]:
    """Without a header, the columns are the model's, with or without the target."""
    if saved:
        unlabelled = [name for name in saved.kinds if name != saved.target]
        for names in (list(saved.kinds), unlabelled):
            if len(names) == width:
                return names
    return [f"column{j}" for j in range(1, width + 1)]
