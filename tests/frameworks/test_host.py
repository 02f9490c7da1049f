import ast
import math

import pytest
from frameworks.conformance import one_node

from graphparity.backends import host
from graphparity.backends.base import Backend
from graphparity.backends.protocol import Cpu
from graphparity.backends.reproducer import reproducer
from graphparity.backends.serve import greeting
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Tensor

X86 = "processor\t: 0\nmodel\t\t: 1\nmodel name\t: AMD EPYC 7763\n" * 2
ARM = "processor\t: 0\nCPU implementer\t: 0x41\nCPU variant\t: 0x3\nCPU part\t: 0xd0c\n" * 2


def test_a_greeting_has_the_cpu_and_what_limits_it(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    cpu = greeting(Backend()).cpu
    assert cpu.model and {"sse42", "neon"} & set(cpu.instruction_sets)
    assert cpu.limits["ONEDNN_MAX_CPU_ISA"] == "AVX2" and "PATH" not in cpu.limits


@pytest.mark.parametrize(
    ("cpuinfo", "machine", "model"),
    [
        (X86, "x86_64", "AMD EPYC 7763"),
        (ARM, "aarch64", "aarch64, implementer 0x41, part 0xd0c"),
        (X86, "aarch64", "aarch64"),
    ],
    ids=["x86", "arm", "emulated"],
)
def test_the_model(cpuinfo, machine, model):
    assert host._model(cpuinfo, machine) == model


def test_a_backend_says_that_it_compiles():
    class Compiler(Backend):
        compiles = True

    assert greeting(Compiler()).compiles and not greeting(Backend()).compiles


def test_a_script_sets_the_limits_before_its_imports_and_as_text():
    case, odd = one_node("add", *[Tensor.of([math.pi])] * 2), '"\nraise OSError#'
    cpu = Cpu(limits={"TF_ENABLE_ONEDNN_OPTS": "1", "ONEDNN_MAX_CPU_ISA": odd, "LD_PRELOAD": "x.so"})
    text = reproducer("tensorflow", case, [evaluate(case)["y"]], "A title", cpu=cpu)
    assert text.index('os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"') < text.index("import tensorflow")
    assert odd in [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]
    assert "LD_PRELOAD" not in text
