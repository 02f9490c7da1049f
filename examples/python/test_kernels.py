from hypothesis import given, settings

import graphparity as gp
from graphparity import strategies as gs


@settings(deadline=None)
@given(gs.cases(ops=["maximum"], dtypes=["int32"]))
def test_integer_maximum(case):
    gp.assert_parity(case, backends=["kernels:MyKernels"])
