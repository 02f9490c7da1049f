from arm64.loops import inner_loops

NESTED = """
kernel:
    fmul v0.4s, v0.4s, v1.4s
.LBB0_1:
    .p2align 4
    fsub v0.4s, v0.4s, v1.4s
.LBB0_2:                // the inner one
    fadd s0, s0, s1
    b.ne .LBB0_2
    cbnz x1, .LBB0_1
    b .LBB0_4
.LBB0_3:
    fdiv v0.4s, v0.4s, v1.4s
    ret
.LBB0_4:
    b .LBB0_3
"""


def test_vectors_around_a_scalar_loop_and_a_jump_back_do_not_count():
    assert inner_loops(NESTED) == [["fadd s0, s0, s1", "b.ne .LBB0_2"]]
