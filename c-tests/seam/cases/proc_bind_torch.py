# With OMP_PROC_BIND=true, importing torch pins the main thread before the first product.
# torch.mm must still use other cores, and the caller must stay pinned.
# needs: torch
# env: OMP_PROC_BIND=true
import os

import torch
from watch import expect_two_cores

ones = torch.ones(768, 768, dtype=torch.float64)
pinned = os.sched_getaffinity(0)
assert len(pinned) == 1, "OpenMP did not pin the main thread"
# Nothing but the product is repeated: torch's other work has threads of its own.
result = torch.zeros_like(ones)
expect_two_cores(lambda: torch.mm(ones, ones, out=result), "main thread pinned")
assert (result == 768).all(), "wrong product"
assert os.sched_getaffinity(0) == pinned, "the product changed the caller's affinity"
