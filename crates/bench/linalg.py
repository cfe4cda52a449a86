"""Times NumPy's and SciPy's solves with and without the preload."""

import argparse
import sys
from itertools import product
from pathlib import Path
from statistics import geometric_mean

from duel import Case, duel

EXPRESSIONS = {
    "solve": "np.linalg.solve(a, x)",
    "inv": "np.linalg.inv(a)",
    "cholesky": "np.linalg.cholesky(s)",
    "lu_factor": "scipy.linalg.lu_factor(a)[0]",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("-n", "--sizes", type=int, nargs="+", default=[4, 32, 256, 2000])
    parser.add_argument("-t", "--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("-r", "--rounds", type=int, default=15)
    parser.add_argument("--save", type=Path, help="also write the times here, tab-separated")
    options = parser.parse_args()

    rows, ratios, wrong = ["function\tn\tthreads\twith\twithout\n"], [], False
    print(f"{'microseconds':<12} {'n':>5} {'threads':>8} {'with':>12} {'without':>12}  ratio")
    for threads in options.threads:
        names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "KEELBLAS_NUM_THREADS")
        with duel(options.library, **dict.fromkeys(names, str(threads))) as sides:
            for (name, expression), n in product(EXPRESSIONS.items(), options.sizes):
                outcome = sides.run(Case(expression, "float64", n), options.rounds)
                ours, theirs = outcome.seconds_with * 1e6, outcome.seconds_without * 1e6
                ratios.append(theirs / ours)
                wrong |= not outcome.agrees
                rows.append(f"{name}\t{n}\t{threads}\t{ours:.3f}\t{theirs:.3f}\n")
                print(
                    f"{name:<12} {n:>5} {threads:>8} {ours:>12.1f} {theirs:>12.1f}"
                    f" {ratios[-1]:>6.2f}{'' if outcome.agrees else '  RESULTS DIFFER'}",
                    flush=True,
                )
    mean = geometric_mean(ratios)
    print(f"{len(ratios)} cases: geometric mean {mean:.2f}, worst {min(ratios):.2f}")
    if options.save:
        options.save.write_text("".join(rows))
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
