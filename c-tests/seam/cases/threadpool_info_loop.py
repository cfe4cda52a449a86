# One thread loops threadpool_info(), whose dl_iterate_phdr callback needs the GIL; another calls
# SciPy's dgemm, which holds the GIL. Both must keep going.
# needs: sklearn
import sys
import threading

import numpy as np
import threadpoolctl
from scipy.linalg.blas import dgemm

assert threadpoolctl.__version__ == "3.6.0", "another threadpoolctl was imported"
sys.setswitchinterval(1e-4)  # so that the GIL often changes hands inside the callback


def survey():
    for _ in range(30):
        threadpoolctl.threadpool_info()


ones = np.ones((256, 256), order="F")
dgemm(1, ones, ones)
print("dgemm beside threadpool_info()")
surveyor = threading.Thread(target=survey)
surveyor.start()
while surveyor.is_alive():
    assert dgemm(1, ones, ones)[-1, -1] == 256, "wrong product"
print("both threads finished")
