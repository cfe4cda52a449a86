# MKL_NUM_THREADS=1 is set, and importing scikit-learn then loads a libgomp that ignores it.
# Nobody has raised the limit, so products must stay on one thread.
# needs: sklearn
# env: MKL_NUM_THREADS=1
from watch import expect_one_thread, numpy_product

numpy_product()
expect_one_thread(numpy_product, "before import sklearn")
import sklearn  # noqa: E402, F401

expect_one_thread(numpy_product, "after import sklearn")
