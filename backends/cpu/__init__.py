"""The Numba backend, built as the Arm Compute Library is: configure, then run over execution windows."""
