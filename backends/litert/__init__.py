"""LiteRT: with the XNNPACK delegate, and on its built-in kernels."""
