"""Sets and lifts a thread limit as Python users do, and watches who computes.

Usage: limits.py threadpoolctl|torch|joblib|unlimited
"""

import sys
import time

import numpy as np

A = np.ones((500, 500))


def numpy_product():
    return A @ A


def cpu_seconds(product):
    """The CPU time of some products: on this thread, and on all the others."""
    process, thread = time.process_time(), time.thread_time()
    for _ in range(10):
        assert product()[0, 0] == len(A)
    own = time.thread_time() - thread
    return own, time.process_time() - process - own


def alone(product=numpy_product):
    time.sleep(0.5)  # a bundled OpenBLAS spins for a while after it starts
    own, others = cpu_seconds(product)
    return others < 0.05 * own


def helped(product=numpy_product):
    time.sleep(0.5)
    for _ in range(200):  # on a busy machine a worker may get no CPU for a while
        own, others = cpu_seconds(product)
        if others > 0.3 * own:
            return True
    return False


def with_threadpoolctl():
    from threadpoolctl import threadpool_limits

    assert helped()
    with threadpool_limits(1):
        assert alone()
    assert helped()


def with_torch():
    import torch

    a = torch.from_numpy(A)
    for threads, check in ((1, alone), (2, helped), (1, alone)):
        torch.set_num_threads(threads)
        assert check(lambda: a @ a), threads


def with_joblib():
    from joblib import Parallel, delayed, parallel_config

    for threads, check in ((1, alone), (2, helped)):
        with parallel_config("loky", inner_max_num_threads=threads):
            assert Parallel(2)([delayed(check)()]) == [True], threads


def with_unlimited():
    assert helped()


if __name__ == "__main__":
    globals()[f"with_{sys.argv[1]}"]()
