# SciPy's dgemm with k = 0 passes a leading dimension of 0 for the empty operand.
# As on OpenBLAS, C must come back scaled by beta.
# needs: newest
import sys

import numpy as np
from scipy.linalg.blas import dgemm

c = dgemm(1, np.ones((4, 0)), np.ones((0, 5)), beta=3, c=np.full((4, 5), 2.0))
if not (c == 6).all():
    sys.exit(f"k=0, beta=3 turned 2 into {c[0, 0]:g}, not 6")
print("C was scaled")
