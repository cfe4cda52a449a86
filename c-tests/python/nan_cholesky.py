"""Prints what numpy.linalg.cholesky makes of a NaN, and of a matrix that is not definite."""

import numpy as np


def outcome(a):
    try:
        factor = np.linalg.cholesky(a)
    except np.linalg.LinAlgError as error:
        return repr(error)
    # How far it spreads from there differs among OpenBLAS's own kernels.
    return f"NaN on the diagonal from {np.flatnonzero(np.isnan(factor.diagonal()))[0]}"


# The larger size is factorised in blocks.
for dtype in (np.float64, np.complex128):
    for n in (3, 200):
        for i, j in ((0, 0), (n // 2, n // 2), (n - 1, n - 1), (n // 2, 0)):
            for value in (np.nan, -2.0 * n):
                a = np.ones((n, n), dtype) + n * np.eye(n)
                a[i, j] = a[j, i] = value
                print(dtype.__name__, n, (i, j), value, outcome(a))
