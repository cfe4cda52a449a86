"""Turns the results that `make bench` saved into Markdown tables and a plot."""

from __future__ import annotations

import argparse
import csv
import re
from pathlib import Path
from statistics import geometric_mean
from typing import Iterable, NamedTuple

SUITES = ("large", "inference", "small", "level3", "vector")
# Results of one file each, by its name.
OTHERS = {
    "avx": "`large`, all held to AVX",
    "sse2": "`large`, all held to SSE2",
    "extras": "`extras`, beside OpenBLAS",
    "batches": "`batches`",
    "sweep": "gemm sweep",
    "threads": "Two threads against one",
    "idle": "Two threads against one, after 5 ms idle",
}
# As many of the worst as are worth reading, where a full table would be too long.
WORST_SHOWN = 10
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#777777")


class Row(NamedTuple):
    routine: str
    options: str
    sizes: tuple[int, ...]
    speeds: dict[str, float | None]  # the library under test comes first

    @property
    def speed(self) -> float:
        return next(iter(self.speeds.values())) or 0

    @property
    def ratio(self) -> float | None:
        peers = [speed for speed in list(self.speeds.values())[1:] if speed]
        return self.speed / max(peers) if peers else None

    def __str__(self) -> str:
        sizes = "×".join(str(size) for size in self.sizes if size)
        return " ".join(part for part in (self.routine, self.options, sizes) if part != "-")


def records(file: Path) -> list[dict[str, str]]:
    """Nothing, for a part of the benchmark that was not run."""
    lines = file.read_text().splitlines() if file.exists() else []
    return list(csv.DictReader(lines, delimiter="\t"))


def read(file: Path) -> list[Row]:
    return [
        Row(
            record.pop("routine"),
            record.pop("options"),
            tuple(int(record.pop(size)) for size in "mnk"),
            {name: float(speed) if speed else None for name, speed in record.items()},
        )
        for record in records(file)
    ]


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.{2 if value < 10 else 1}f}"


def table(title: str, heading: list[str], rows: Iterable[list[str]]) -> None:
    body = list(rows)
    if body:
        print(f"## {title}\n")
        for cells in (heading, ["---"] + ["---:"] * (len(heading) - 1), *body):
            print("|", " | ".join(cells), "|")
        print()


def summary(name: str, ratios: list[float]) -> list[str]:
    behind = sum(ratio < 1 for ratio in ratios)
    return [
        name,
        str(len(ratios)),
        figure(geometric_mean(ratios)),
        figure(min(ratios)),
        str(behind),
    ]


def tables(results: Path) -> None:
    races = {f"`{s}`, {t} thread{'s' * (t > 1)}": f"{s}-{t}" for s in SUITES for t in (1, 2)}
    races.update({title: name for name, title in OTHERS.items()})
    found = {
        title: rows for title, name in races.items() if (rows := read(results / f"{name}.tsv"))
    }
    solves = records(results / "linalg.tsv")
    gains = [float(solve["without"]) / float(solve["with"]) for solve in solves]

    ratios = {title: [row.ratio for row in rows if row.ratio] for title, rows in found.items()}
    ratios["NumPy's and SciPy's solves, beside the wheels' own"] = gains
    table(
        "Speed over that of the fastest peer, case by case",
        ["Race", "Cases", "Geometric mean", "Worst", "Cases below 1"],
        (summary(title, values) for title, values in ratios.items() if values),
    )

    if (results / "peak.txt").exists():
        single = float(re.findall(r"[\d.]+", (results / "peak.txt").read_text())[0])
        table(
            f"Share of one core's peak, {single:.1f} GFLOP/s in single precision",
            ["Case", "GFLOP/s", "Share"],
            (
                [str(row), figure(row.speed), f"{row.speed / peak:.0%}"]
                for row in read(results / "large-1.tsv")
                for peak in [single if row.routine[0] in "sc" else single / 2]
            ),
        )

    for title, rows in found.items():
        if len(rows) > 3 * WORST_SHOWN:
            title += f": the {WORST_SHOWN} worst"
            rows = sorted((r for r in rows if r.ratio), key=lambda r: r.ratio or 0)[:WORST_SHOWN]
        table(
            title,
            ["GFLOP/s", *rows[0].speeds, "Ratio"],
            ([str(row), *map(figure, (*row.speeds.values(), row.ratio))] for row in rows),
        )

    table(
        "NumPy's and SciPy's solves",
        ["Microseconds", "n", "Threads", "With the preload", "Without", "Ratio"],
        (
            [s["function"], s["n"], s["threads"]]
            + [figure(value) for value in (float(s["with"]), float(s["without"]), gain)]
            for s, gain in zip(solves, gains)
        ),
    )


def plot(rows: list[Row], file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    # Text stays text, and the same results give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "keelblas"})
    routines = list(dict.fromkeys(row.routine for row in rows))
    picture = Figure(figsize=(4.5 * len(routines), 3.4), layout="constrained")
    for axes, routine in zip(picture.subplots(1, len(routines), squeeze=False)[0], routines):
        series = [row for row in rows if row.routine == routine]
        sizes = [row.sizes[1] for row in series]
        for i, name in enumerate(series[0].speeds):
            speeds = [row.speeds[name] for row in series]
            style = {"linewidth": 1.2} if i else {"linewidth": 2.4, "zorder": 3}
            axes.plot(sizes, speeds, label=name, color=COLOURS[i % len(COLOURS)], **style)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:.0f}")
        axes.set(
            title=f"{routine}, one thread", xlabel="m = n = k", ylabel="GFLOP/s", ylim=(0, None)
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    picture.axes[0].legend(frameon=False)
    picture.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder of saved results")
    parser.add_argument("--plot", type=Path, help="the .svg or .png file to draw")
    options = parser.parse_args()
    if not any(options.results.glob("*.tsv")):
        parser.error(f"no results in {options.results}: run `make bench`")
    tables(options.results)
    curve = read(options.results / "curve.tsv")
    if options.plot and curve:
        plot(curve, options.plot)


if __name__ == "__main__":
    main()
