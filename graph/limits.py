"""How large a case may be. Each limit is checked before anything of that size is allocated."""

MAX_RANK = 6
MAX_NODES = 10_000
MAX_TENSOR_ELEMENTS = 2**26
MAX_GRAPH_ELEMENTS = 2**29
MAX_WINDOW_READS = 2**34  # output elements × window size, of one pool or convolution
MAX_INDEX_READS = 2**30  # the same for max_pool_indices, whose reference keeps a flag for each read
MAX_WINDOW_PARTS = 2**16
MAX_FILE_BYTES = 2**30
MAX_NESTING = 16
