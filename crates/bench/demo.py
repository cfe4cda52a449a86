"""Multiplies matrices in NumPy with and without the preload, and compares results and speed."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from duel import Case, Duel, duel

CASES = [
    Case("a @ b", "float32", 64),
    Case("a @ b", "float32", 1500),
    Case("a @ b", "float64", 64),
    Case("a.T @ b", "float64", 1000),
    Case("a @ b", "complex64", 500),
    Case("a @ b", "complex128", 500),
]


def name_kernels(library: Path, sides: Duel) -> None:
    ours, theirs = (side.ask("kernels") for side in sides)
    print("With the preload:    {}, {} kernels".format(*ours))
    print("Without the preload: {}, {} kernels".format(*theirs))
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        with duel(library, unset="OPENBLAS_CORETYPE") as free:
            _, chosen = free.plain.ask("kernels")
        if chosen != theirs[1]:
            print(
                f"OPENBLAS_CORETYPE={forced} holds NumPy back from the {chosen} kernels"
                " that it would choose.\nUnset it for a fair comparison."
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    library = parser.parse_args().library
    print(f"NumPy {np.__version__} on {library}, which announces itself at its first call:")
    sys.stdout.flush()
    with duel(library, KEELBLAS_VERBOSE="1") as sides:
        outcomes = [sides.run(case, rounds=7) for case in CASES]
        print()
        name_kernels(library, sides)

    print(f"\n{'GFLOP/s':<19} {'n':>5} {'keelblas':>9} {'without':>9} {'ratio':>6}  difference")
    for case, (ours, theirs, difference, agrees) in zip(CASES, outcomes):
        gflop = (8 if "complex" in case.dtype else 2) * case.n**3 / 1e9
        print(
            f"{case.expression:<8} {case.dtype:<10} {case.n:>5}"
            f" {gflop / ours:>9.1f} {gflop / theirs:>9.1f} {theirs / ours:>6.2f}"
            f"  {difference:.0e}, {'within rounding' if agrees else 'WRONG'}"
        )
    return int(not all(outcome.agrees for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
