"""Runs the studies, and puts their plots and slopes on the docs page."""

import argparse
import re
import sys
import time
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from .curves import Panel
from .studies import STUDIES

DOCS = Path(__file__).parents[2] / "docs"


def plot(panels: list[Panel], path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    all_axes[0].set_ylabel("excess risk")
    for axes, panel in zip(all_axes, panels, strict=True):
        for curve, marker in zip(panel.curves, "os^D", strict=False):
            (line,) = axes.loglog(panel.sizes, curve.mean, marker=marker, ms=4, label=curve.label)
            if curve.theory is not None and panel.bound is None:
                guide = [curve.mean[0] * (n / panel.sizes[0]) ** curve.theory for n in panel.sizes]
                axes.loglog(panel.sizes, guide, ":", color=line.get_color())
        if panel.bound:
            axes.loglog(panel.sizes, panel.bound[1], "k--", lw=1, label=panel.bound[0])
        axes.set(title=panel.title, xlabel={"n": "samples n", "d": "features d"}[panel.axis])
        axes.set_xticks(panel.sizes, [f"{size:,}" for size in panel.sizes], fontsize=9)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.25)
    all_axes[0].legend(fontsize=9)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def table(panels: list[Panel]) -> str:
    lines = [
        "| setting | curve | slope in | measured | theory | last excess risk |",
        "|---|---|---|---|---|---|",
    ]
    for panel in panels:
        for curve in panel.curves:
            slope, error = panel.slope(curve)
            measured, theory = f"{slope:.2f} ± {error:.2f}", ""
            if curve.theory is not None:
                theory = f"{curve.theory:.2f}"
                measured += " **slower**" * (slope - 2 * error > curve.theory)
            cells = panel.title, curve.label, panel.axis, measured, theory, f"{curve.mean[-1]:#.2g}"
            lines.append(re.sub(r"(?<= )-", "−", f"| {' | '.join(cells)} |"))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.rates", description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; by default all")
    names = parser.parse_args().studies or list(STUDIES)
    if unknown := set(names) - STUDIES.keys():
        parser.error(f"there is no study {min(unknown)!r}; choose from {', '.join(STUDIES)}")
    page = DOCS / "rates.md"
    for name in names:
        start = time.process_time()
        panels = STUDIES[name]()
        image = f"images/rates-{name}.png"
        plot(panels, DOCS / image)
        opening, closing = f"<!-- {name} -->", f"<!-- end of {name} -->"
        before, rest = page.read_text("utf-8").split(opening)
        results = f"\n![Excess risk in the {name} study]({image})\n\n{table(panels)}\n"
        page.write_text(before + opening + results + rest[rest.index(closing) :], "utf-8")
        print(f"{name}: {time.process_time() - start:.0f} s of CPU time", file=sys.stderr)
        print(table(panels), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
