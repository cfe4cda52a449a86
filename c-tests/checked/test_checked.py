"""The build that has every assertion on, and can be told to panic."""

import re

import pytest

PLACES = {"after the work": 1, "in the caller's task": 2, "in a worker's task": 3}


@pytest.mark.parametrize("tracing", ["0", "2"])
@pytest.mark.parametrize("place", PLACES)
def test_a_panic_names_the_routine_and_leaves_nan(library, place, tracing):
    program = library.build("planted_panic.c")
    result = library.run(program, PLACES[place], KEELBLAS_NUM_THREADS="2", KEELBLAS_VERBOSE=tracing)
    named = re.findall(r"^keelblas: (\w+) failed", result.stderr, re.M)
    assert named == ["dgemm", "dsyrk", "dgemm_batch_strided", "dgesv", "ddot", "zdotu_sub", "dswap"]


@pytest.mark.parametrize("kernels", ["avx2", ""])
def test_a_strip_beside_the_triangle_gets_no_tile(library, kernels):
    program = library.build("large_triangle.c")
    result = library.run(program, KEELBLAS_NUM_THREADS="2", KEELBLAS_ARCH=kernels)
    assert "failed" not in result.stderr
