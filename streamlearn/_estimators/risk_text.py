"""A risk report in words, for a terminal and for a notebook."""

import html
import math
from typing import Any

from .._text import count

Report = Any  # a `RiskReport`, whose module imports this one
Row = tuple[str, float, str]  # a name, a value and what to make of it

NOTHING_LEARNED = "No rows have been learned yet."
NEGLIGIBLE = 1e-3  # of the online risk: a lower bound under this says next to nothing


def as_text(report: Report) -> str:
    if report.n == 0:
        return NOTHING_LEARNED
    rows = (f"  {name:<12}{value:>10.4g}  {meaning}" for name, value, meaning in _rows(report))
    return "\n".join([_title(report), *rows, *(f"  {line}" for line in _verdicts(report))])


def as_html(report: Report) -> str:
    if report.n == 0:
        return f"<p>{NOTHING_LEARNED}</p>"
    cell = '<td style="text-align: left">'
    rows = (
        f"<tr>{cell}{name}</td><td>{value:.4g}</td>{cell}{html.escape(meaning)}</td></tr>"
        for name, value, meaning in _rows(report)
    )
    verdicts = "<br>".join(map(html.escape, _verdicts(report)))
    title = html.escape(_title(report))
    return f"<p><b>{title}</b></p><table>{''.join(rows)}</table><p>{verdicts}</p>"


def bound_name(geometry: str | None) -> str:
    return "ℓ1 bound" if geometry == "l1" else "6GDR/√n"


def _title(report: Report) -> str:
    span = count(report.n, "row")
    if report._has_gaps:
        span += f" (of {report.first_row + report.n - 1:,}, as this member was not always in use)"
    elif report.first_row > 1:
        cause = "a new class, target or distance"
        span += f" (from row {report.first_row:,}, when {cause} restarted the report)"
    if report.geometry is None:
        return f"Risk over {span}:"
    norm = "‖θ‖₁" if report.geometry == "l1" else "‖θ‖"
    return f"Risk over {span}, against all {report.predictors} with {norm} ≤ {report.D:.3g}:"


def _rows(report: Report) -> list[Row]:
    is_late = report._has_late_labels
    made = "of predictions as the labels came" if is_late else "of the predictions made"
    made += " on all the rows" * (report.first_row > 1) + ", in your units" * report._is_scaled
    rows = [("served loss", report.progressive_loss, f"{made}; lately {report.recent_loss:.4g}")]
    if not math.isnan(report.average_loss):
        last = f"the last iterate, {report.last_loss:.4g}"
        rows.append(
            ("average", report.average_loss, f"if the iterates' average had predicted; {last}")
        )
    units = "; from here on, scaled" * report._is_scaled
    iterates = f"the {report.member} member's iterates" if report.member else "the iterates"
    rows.append(
        ("online risk", report.online_risk, f"mean loss of {iterates}, each before its row{units}")
    )
    if report.geometry is None:
        return rows
    floor = "none of those models has a lower mean loss on these rows"
    if _says_nothing(report):
        floor = "says nothing yet: a ball this large needs more rows"
    return [
        *rows,
        ("lower bound", report.lower_bound, floor),
        ("gap", report.gap, "the most by which one of them could have beaten the iterates"),
        (bound_name(report.geometry), report.bound, f"with G = {report.G:.3g}, R = {report.R:.3g}"),
    ]


def _verdicts(report: Report) -> list[str]:
    if report.geometry is None:
        return ["Learning features is not convex, so there is no lower bound and no guarantee."]
    if math.isnan(report.gap):
        return ["The numbers have overflowed, so nothing is certified."]
    fact = "is under" if report.is_under_bound else "is over"
    promise = "A theorem guarantees that on any stream."
    if not report.guaranteed:
        promise = f"No theorem promised it would be under: that needs {report.why_not_guaranteed}."
    verdicts = [
        f"The gap {fact} {'the ' * (report.geometry == 'l1')}{bound_name(report.geometry)}."
    ]
    verdicts[0] += f" {promise}"
    if not (math.isnan(report.served_risk) or _says_nothing(report)):
        verdicts.append(_about_served(report))
    return verdicts


def _about_served(report: Report) -> str:
    served, excess = f"{report.served_risk:.4g}", report.served_risk - report.lower_bound
    subject = "the predictions served"
    if served != f"{report.progressive_loss:.4g}":
        subject += f" ({served} on the bound's rows and scale)"
    if excess < 0:
        return f"Proved: {subject} beat every one of those models, by at least {-excess:.3g}."
    return f"Proved: {subject} are at most {excess:.3g} behind the best of those models."


def _says_nothing(report: Report) -> bool:
    return report.lower_bound < NEGLIGIBLE * report.online_risk
