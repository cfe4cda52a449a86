"""Checks `a @ b` in all four types against sums made without BLAS. Runs on NumPy 1.19 too."""

import numpy as np

random = np.random.default_rng(0)


def matrix(rows, columns, dtype):
    values = random.random((rows, columns)) - 0.5
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.random((rows, columns))
    return values.astype(dtype)


for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    for m, n, k in ((3, 4, 5), (190, 170, 150)):
        a, b = matrix(m, k, dtype), matrix(k, n, dtype)
        expected = np.einsum("ik,kj->ij", a.astype(np.complex128), b, optimize=False)
        for left in (a, np.asfortranarray(a)):
            assert np.abs(left @ b - expected).max() <= 4 * k * np.finfo(dtype).eps
    x = matrix(1, 99, dtype)[0]
    assert abs(np.vdot(x, x) - (x.conj() * x).sum()) <= 1000 * np.finfo(dtype).eps
    p = matrix(40, 40, dtype) + 40 * np.eye(40, dtype=dtype)
    assert np.abs((p * np.linalg.solve(p, x[:40])).sum(1) - x[:40]).max() <= 1e-5
print(np.__version__)
