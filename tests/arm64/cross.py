"""`graphparity.backends.cpu.kernels` with Numba aimed at the emulator's processor, at native speed.

Nothing that it compiles can run here. `test_emulated.py` shows that an aarch64 Numba gives the same text.
"""

import os
import sys

import llvmlite.binding as llvm

if __name__ == "__main__":
    os.environ.update(
        NUMBA_CPU_NAME="neoverse-n1", NUMBA_CPU_FEATURES="+aes,+crc,+fp-armv8,+lse,+neon,-rand,+sha2,-sve"
    )
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.get_process_triple = lambda: "aarch64-unknown-linux-gnu"

    from graphparity.backends.cpu.kernels import main

    main(sys.argv[1:])
