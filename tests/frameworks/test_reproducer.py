import ast
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from frameworks.conformance import PLAIN_KERNELS, generated, one_node, running, sample

from graphparity.backends.reproducer import reproducer
from graphparity.graph import ops
from graphparity.graph.case import Case
from graphparity.graph.reference import STRICT, Range, evaluate
from graphparity.graph.tensor import Tensor

# One interpreter runs many scripts, since a framework takes seconds to import.
STATUSES = """
import contextlib, io, json, sys
statuses = []
for script in json.load(sys.stdin):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(script, {"__name__": "__main__"})
    except SystemExit as stop:
        statuses.append(stop.code)
    except Exception:
        statuses.append(1)
print(json.dumps(statuses))
"""


def statuses(scripts):
    command, env = [sys.executable, "-P", "-c", STATUSES], os.environ | PLAIN_KERNELS
    return json.loads(subprocess.check_output(command, input=json.dumps(scripts), text=True, env=env))


def script(backend, case, traits=STRICT, title="A title", expected=None):
    ranges = evaluate(case, traits)
    return reproducer(backend, case, expected or [ranges[name] for name in case.graph.outputs], title)


def hostile_case():
    names = [
        "torch",
        "tf",
        "x y",
        "x_y",
        "class",
        "ok",
        "sum",
        "_0",
        "1",
        "",
        "é",
        "x)\nraise OSError#",
        "y_padded",
    ]
    nodes = [
        ops.Arithmetic(name=name, op="add", inputs=(last, "np"))
        for last, name in zip(["np", *names], names, strict=False)
    ]
    nodes.append(
        ops.Pool(name="y", inputs=("y_padded",), kind="avg", layout="NCW", size=(2,), padding=((1, 0),))
    )
    return Case.of({"np": sample((1, 1, 3), "float32")}, nodes, ["y", *names, "y"])


def wrong_expectations():
    """Cases, each with a range that the right answer misses."""
    x = Tensor.of([1.0, 2.0])
    moved, nan = one_node("reshape", x, shape=(2,)), np.array([math.nan, 2.0])
    everything = np.full(2, -math.inf), np.full(2, math.inf)
    tie = one_node("max_pool_indices", Tensor.of([[[1, 0, 0]]]), layout="NCW", size=(3,))
    other_tie = one_node("max_pool_indices", Tensor.of([[[0, 1, 1]]]), layout="NCW", size=(3,))
    return [
        (moved, Range.exactly(np.array([1.0, 3.0]))),
        (moved, Range.exactly(np.array([[1.0, 2.0]]))),
        (moved, Range.exactly(nan)),
        (moved, Range(np.array([0.0, 2.5]), np.array([1.0, 3.0]))),
        (moved, Range(*everything, poles=np.array([True, False]))),
        (tie, evaluate(other_tie)["y"]),
    ]


@pytest.mark.parametrize("backend", ["torch", "tensorflow"])
def test_a_script_agrees_with_the_runner(backend):
    large = one_node("add", *[sample((40, 40), "bfloat16")] * 2, memory="padded")
    cases = [hostile_case(), large, *generated(300, seed=1)]
    with running(backend) as runner:
        verdicts = [int(runner.fault(case) is not None) for case in cases]
    scripts = [script(backend, case, runner.traits) for case in cases]
    wrong = [script(backend, case, expected=[accepted]) for case, accepted in wrong_expectations()]
    assert verdicts[:2] == [0, 0] and verdicts.count(0) > len(cases) / 2
    assert statuses(scripts + wrong) == verdicts + [1] * len(wrong)


def test_a_wrong_dtype_or_a_changed_input_exits_1():
    text = script("torch", one_node("maximum", *[Tensor.of([1.0, 2.0])] * 2, memory="strided"))
    call = "y = torch.maximum(a, b)"
    faults = ["", ".double()", "; a += 1", "; a.untyped_storage()[0] = 7"]
    assert statuses([text.replace(call, call + fault) for fault in faults]) == [0, 1, 1, 1]


def test_a_script_runs_alone_and_shows_both_answers(tmp_path):
    case = one_node("mul", Tensor.of([1.5]), Tensor.of([2.0]))
    path = tmp_path / "repro.py"
    path.write_text(script("torch-mkldnn", case, expected=[Range.exactly(np.array([4.0]))]))
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stdout.startswith("torch 2.")
    assert "expected:\n[4.]\nactual:\n[3.]\n" in done.stdout


@pytest.mark.parametrize(
    ("backend", "line"),
    [
        ("torch-compile", "@torch.compile(fullgraph=True, dynamic=False)"),
        ("torch-qnnpack", 'torch.backends.quantized.engine = "qnnpack"'),
        ("tensorflow-graph", 'os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"'),
        ("tensorflow-xla", "@tf.function(jit_compile=True, autograph=False)"),
    ],
)
def test_a_script_sets_its_mode_and_imports_only_its_framework(backend, line):
    allowed = {"base64", "math", "os", "sys", "zlib", "numpy", backend.partition("-")[0]}
    for case in generated(60):
        text = script(backend, case)
        assert line in text.splitlines() or set(case.graph.outputs) <= set(case.values)
        for statement in ast.walk(ast.parse(text)):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                module = getattr(statement, "module", None) or statement.names[0].name
                assert module.partition(".")[0] in allowed


def test_a_title_stays_text():
    title = 'coding: utf-7 """\nraise OSError\\'
    module = ast.parse(script("torch", hostile_case(), title=title))
    assert ast.get_docstring(module) == title.replace("\\", "\\\\").replace("\n", "\\n")
    assert not any(isinstance(statement, ast.Raise) for statement in ast.walk(module))


def test_a_backend_without_source_has_no_script():
    case = hostile_case()
    assert script("cpu", case) is None
    assert script("mine:Backend", case) is None


def test_writing_a_script_imports_no_framework():
    program = (
        "import sys; from graphparity.backends import registry, reproducer\n"
        "for name in ('torch-compile', 'tensorflow-xla'): registry.resolve(registry.BUILT_IN[name].source)\n"
        "sys.exit(bool({'torch', 'tensorflow'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-P", "-c", program], check=True)


@pytest.mark.parametrize(
    ("fault", "status", "complaint"),
    [("", 0, ""), ("; os.abort()", 1, "WRONG: killed by signal 6"), (" + 1", 1, "")],
    ids=["fixed", "aborts", "wrong"],
)
def test_the_script_of_a_crash_outlives_it(fault, status, complaint):
    case, call = one_node("mul", Tensor.of([1.5]), Tensor.of([2.0])), "y = torch.mul(a, b)"
    text = reproducer("torch", case, [evaluate(case)["y"]], "A crash", crashes=True)
    assert call in text
    done = subprocess.run(
        [sys.executable, "-P", "-"], input=text.replace(call, call + fault), capture_output=True, text=True
    )
    assert done.returncode == status
    assert complaint in done.stderr
