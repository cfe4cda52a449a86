"""Times translated loops on this processor, beside a build for an older one and beside qemu.

Usage: translation.py RESCUE_LIBRARY
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
MARK_VEX = HERE.parents[2] / "scripts/mark-vex"
OLDER = "-march=westmere"
BUILDS = {
    "AVX": "-march=sandybridge",
    "AVX2": "-march=haswell -mno-fma",
    "FMA": "-march=haswell",
}
Loops = dict[str, tuple[str, float]]


def build(flags: str, program: Path) -> Path:
    usual = ["-O3", "-fno-math-errno", "-Wall", "-Wextra", "-Werror", "-pthread"]
    words = ["cc", *usual, *flags.split(), str(HERE / "timed.c"), "-o", str(program), "-lm"]
    subprocess.run(words, check=True)
    return program


def loops(*words: str | Path) -> Loops:
    """Each one's checksum and time."""
    lines = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: (total, float(ns)) for name, total, ns in map(str.split, lines.splitlines())}


def translated(program: Path, rescue: Path) -> Loops:
    marked = program.with_suffix(".marked")
    subprocess.run([MARK_VEX, program, marked], check=True)
    ours = loops("env", "KEELBLAS_RESCUE_PRETEND=1", f"LD_PRELOAD={rescue}", marked)
    for name, (total, _) in loops(program).items():
        if ours[name][0] != total:
            sys.exit(f"{name} has another result when it is translated")
    return ours


def main(rescue: Path, folder: Path) -> None:
    older, columns = loops(build(OLDER, folder / "older")), {}
    for name, flags in BUILDS.items():
        program = build(flags, folder / name)
        ours = translated(program, rescue)
        others = {"older": older, "qemu": loops("qemu-x86_64", "-cpu", "max", program)}
        for other, theirs in others.items():
            columns[f"{name}/{other}"] = [ours[loop][1] / theirs[loop][1] for loop in older]
    print("The time of translated code over that of the other. Less is better.")
    rows = dict(zip(older, zip(*columns.values(), strict=True), strict=True))
    rows["geometric mean"] = tuple(map(statistics.geometric_mean, columns.values()))
    rows["median"] = tuple(map(statistics.median, columns.values()))
    print(f"{'':15}", *(f"{name:>11}" for name in columns))
    for name, ratios in rows.items():
        print(f"{name:15}", *(f"{ratio:11.2f}" for ratio in ratios))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
