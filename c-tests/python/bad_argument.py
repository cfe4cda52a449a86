"""Prints what comes of an error that the wheel's own LAPACK reports through xerbla_."""

import numpy as np
from numpy.linalg import _umath_linalg

for _ in range(2):
    try:
        # np.linalg.eigvals would refuse the NaN before LAPACK could.
        print(_umath_linalg.eigvals(np.full((3, 3), np.nan), signature="d->D"), flush=True)
    except Exception as error:
        print(repr(error), flush=True)
print(np.ones((2, 2)) @ np.ones(2))
