# Python starts on one processor, imports NumPy, and widens its affinity before the first product.
# The bundled OpenBLAS counted one processor, but nobody asked for a limit: threads must be used.
# needs: newest
import os
import sys

import numpy  # noqa: F401
from watch import expect_two_cores, numpy_product

if len(sys.argv) == 1:
    processors = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(processors)])
    os.execv(sys.executable, [sys.executable, __file__, *map(str, processors)])
os.sched_setaffinity(0, map(int, sys.argv[1:]))
expect_two_cores(numpy_product, "after widening")
