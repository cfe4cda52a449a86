"""Prints what a least-squares problem with a NaN raises. LAPACK reports it through xerbla_."""

import numpy as np

for _ in range(2):
    try:
        np.linalg.lstsq(np.array([[1, np.nan], [2, 3], [4, 5]]), np.ones(3), rcond=None)
    except Exception as error:
        print(repr(error), flush=True)
print(np.ones((2, 2)) @ np.ones(2))
