"""Checks torch's linear algebra against sums made without BLAS, each operation in a forked child.

Usage: linalg.py [DTYPE [SIZE]], by default float32 and 130.
"""

import os
import signal
import sys

import torch
from torch import linalg

DTYPE = getattr(torch, sys.argv[1] if len(sys.argv) > 1 else "float32")
N = int(sys.argv[2]) if len(sys.argv) > 2 else 130
TOLERANCE = 100 * N * torch.finfo(DTYPE).eps


def times(a, b):
    return (a[:, :, None] * b[None]).sum(1)


def adjoint(a):
    return a.t().conj()


def positive_definite(n=N):
    a = torch.rand(n, n, dtype=DTYPE)
    return a + adjoint(a) + 2 * n * torch.eye(n, dtype=DTYPE)


def general(n=N):
    """Well conditioned, and in need of pivoting."""
    return (torch.rand(n, n, dtype=DTYPE) + n * torch.eye(n, dtype=DTYPE)).roll(1, 0)


def solved(a, solver):
    b = torch.rand(len(a), 5, dtype=DTYPE)
    return times(a, solver(b)), b


def from_factors(a, left, scales, right):
    return times(left * scales, right), a


def identity(a, inverse):
    return times(a, inverse), torch.eye(len(a), dtype=DTYPE)


# Each takes a general, a positive definite and an upper triangular matrix.
# It returns (got, expected).
OPERATIONS = {
    "mm": lambda a, p, u: (a @ p, times(a, p)),
    "mv": lambda a, p, u: (a @ p[0], (a * p[0]).sum(1)),
    "dot": lambda a, p, u: (a.flatten() @ p.flatten(), (a * p).sum()),
    "bmm": lambda a, p, u: ((torch.stack([a, p]) @ torch.stack([p, u]))[1], times(p, u)),
    "inverse": lambda a, p, u: identity(a, linalg.inv(a)),
    "solve": lambda a, p, u: solved(a, lambda b: linalg.solve(a, b)),
    "solve 3x3": lambda a, p, u: solved(p[:3, :3], lambda b: linalg.solve(p[:3, :3], b)),
    "det": lambda a, p, u: (linalg.det(u.t() / (2 * N)), (u.diagonal() / (2 * N)).prod()),
    "lstsq": lambda a, p, u: solved(a, lambda b: linalg.lstsq(a, b, driver="gels")[0]),
    "lu_solve": lambda a, p, u: solved(a, lambda b: torch.lu_solve(b, *a.lu())),
    "triangular_solve": lambda a, p, u: solved(u, lambda b: torch.triangular_solve(b, u)[0]),
    "cholesky": lambda a, p, u: from_factors(p, linalg.cholesky(p), 1, adjoint(linalg.cholesky(p))),
    "cholesky_solve": lambda a, p, u: solved(
        p, lambda b: torch.cholesky_solve(b, linalg.cholesky(p))
    ),
    "cholesky_inverse": lambda a, p, u: identity(p, torch.cholesky_inverse(linalg.cholesky(p))),
    "qr": lambda a, p, u: (times(*linalg.qr(a)), a),
    "svd": lambda a, p, u: from_factors(a, *linalg.svd(a)),
    "eigh": lambda a, p, u: (lambda w, v: from_factors(p, v, w, adjoint(v)))(*linalg.eigh(p)),
}


def check(operation):
    torch.manual_seed(0)
    got, expected = operation(general(), positive_definite(), positive_definite().triu())
    return (got - expected).abs().max() <= TOLERANCE * expected.abs().max()


def verdict(operation):
    child = os.fork()
    if child == 0:
        signal.alarm(120)
        status = 1
        try:
            status = 0 if check(operation) else 1
        except Exception as error:
            print(repr(error), file=sys.stderr)
        finally:
            os._exit(status)
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        return signal.Signals(os.WTERMSIG(status)).name
    return "WRONG" if status else "ok"


verdicts = {name: verdict(operation) for name, operation in OPERATIONS.items()}
failed = {name: word for name, word in verdicts.items() if word != "ok"}
for name, word in failed.items():
    print(f"{word}: {name}")
print(f"{len(verdicts) - len(failed)} passed, {len(failed)} failed")
sys.exit(bool(failed))
