"""The CPU that this process runs on."""

import os
import platform
import re
import sys
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found,unused-ignore]

from .protocol import Cpu

# The environment variables that limit or choose a library's kernels.
LIMITS = (
    "ATEN_CPU_CAPABILITY",
    "DNNL_CPU_ISA_HINTS",
    "DNNL_DEFAULT_FPMATH_MODE",
    "DNNL_MAX_CPU_ISA",
    "FBGEMM_ENABLE_INSTRUCTIONS",
    "MKL_CBWR",
    "MKL_ENABLE_INSTRUCTIONS",
    "NPY_DISABLE_CPU_FEATURES",
    "NPY_ENABLE_CPU_FEATURES",
    "NUMBA_CPU_FEATURES",
    "NUMBA_CPU_NAME",
    "NUMBA_ENABLE_AVX",
    "ONEDNN_CPU_ISA_HINTS",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "ONEDNN_MAX_CPU_ISA",
    "OPENBLAS_CORETYPE",
    "TF_ENABLE_ONEDNN_OPTS",
)
# The instruction sets that libraries have kernels for. NumPy asks the CPU, so an emulator's answer is right.
_INSTRUCTION_SETS = (
    *("SSE42", "AVX", "F16C", "FMA3", "AVX2"),
    *("AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL", "AVX512VBMI", "AVX512VNNI", "AVX512BF16", "AVX512FP16"),
    *("NEON", "ASIMDHP", "ASIMDDP", "ASIMDFHM", "SVE"),
)


def this_cpu() -> Cpu:
    return Cpu(
        model=_model(
            Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else "", platform.machine()
        ),
        instruction_sets=tuple(name.lower() for name in _INSTRUCTION_SETS if __cpu_features__.get(name)),
        limits={name: os.environ[name] for name in LIMITS if name in os.environ},
    )


def _model(cpuinfo: str, machine: str) -> str:
    """Linux names an Arm core by numbers alone. Under an emulator, a `model name` is the host's."""
    if machine == "aarch64":
        numbers = dict(re.findall(r"^CPU (implementer|part)\s*: (.+)", cpuinfo, re.MULTILINE))
        return ", ".join([machine, *map(" ".join, numbers.items())])
    name = re.search(r"^model name\s*: (.+)", cpuinfo, re.MULTILINE)
    return name[1] if name else platform.processor() or machine
