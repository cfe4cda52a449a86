"""Prints what NumPy's decompositions make of a NaN."""

import numpy as np

FUNCTIONS = {
    "lstsq": lambda a: np.linalg.lstsq(a, np.ones(len(a)), rcond=None)[0],
    "svd": lambda a: np.linalg.svd(a)[1],
    "eigh": lambda a: np.linalg.eigh(a)[0],
    "eigvalsh": np.linalg.eigvalsh,
}

for name, function in FUNCTIONS.items():
    for n in (2, 3, 10) if name.startswith("eig") else (3, 10):
        a = np.eye(n) + 1
        a[0, 1] = a[1, 0] = np.nan
        try:
            print(name, n, "gives NaN" if np.isnan(function(a)).any() else "hides it", flush=True)
        except (ValueError, np.linalg.LinAlgError):
            print(name, n, "fails", flush=True)
print(np.ones((2, 2)) @ np.ones(2))
