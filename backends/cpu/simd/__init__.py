"""Explicit vectors for Numba kernels. LLVM turns them into NEON, SVE or AVX instructions."""
