"""Findings and runs that are built directly, so that a test of a report needs no backend."""

import numpy as np
from msgspec import structs

from graphparity.graph.case import Case
from graphparity.graph.ops import Arithmetic, Pool
from graphparity.graph.reference import evaluate
from graphparity.graph.tensor import Tensor
from graphparity.harness.reporting import write_reports
from graphparity.harness.runs.folder import RunFolder
from graphparity.harness.runs.records import Finding, Known, Symptom, WrongOutput
from graphparity.harness.runs.summary import BackendEntry, FindingEntry, Summary

MISMATCH = Symptom("mismatch", "values")
KNOWN = Known(id="k", backend="torch", reason="It is upstream's.", symptom=MISMATCH, triggers=())
COVERAGE = {"pool/float32/NCHW/-": 40, "pool/float32/NCHW/ceil": 9, "add/int32/-/-": 12_000}


def counting(*shape):
    return Tensor.of(np.arange(np.prod(shape)).reshape(shape))


def pool_case(shape=(1, 1, 3, 4), x="x", **attributes):
    usual = {"size": (2, 3), "stride": (2, 2), "padding": ((1, 0), (0, 0)), "rounding": "ceil"}
    node = Pool(**{"name": "y", "inputs": (x,), "kind": "avg", "layout": "NCHW"} | (attributes or usual))
    return Case.of({x: counting(*shape)}, [node], ["y"])


def add_case(*shape, a="a", y="y"):
    node = Arithmetic(name=y, op="add", inputs=(a, "b"))
    return Case.of({a: counting(*shape), "b": Tensor.of(1)}, [node], [y])


def mismatch(id="00000001", case=None, index=(0, 0, 0, 1), **fields):
    """A finding whose output is 100 too large at `index`."""
    case = case or pool_case()
    name = case.graph.outputs[0]
    kind = case.graph.types[name]
    actual = evaluate(case)[name].typical(kind.dtype).copy()
    actual[index] += 100
    usual = {
        "backend": "torch",
        "spec": "torch",
        "greeted_as": "torch",
        "version": "2.0",
        "machine": "x86_64",
        "symptom": MISMATCH,
        "title": f"{case.graph.nodes[-1].op} gives wrong values",
        "message": f"{name}{list(index)} is {actual[index]}",
        "needs": ("rounding=ceil",),
        "indifferent": ("any layout", "any dtype"),
        "guilty": name,
        "wrong": WrongOutput(name, Tensor(actual, kind.quant), index, 1),
        "others": {"cpu": "right"},
    }
    return Finding(id=id, case=case, sent=case, **usual | fields)


def crash(id="00000002", **fields):
    usual = {"symptom": Symptom("crash", "SIGSEGV"), "wrong": None, "title": "add crashes", "needs": ()}
    mine = {"backend": "mine", "spec": "exec:./mine", "greeted_as": "mine", "stderr": "Segmentation fault"}
    return structs.replace(mismatch(id, add_case(3), (0,)), **usual | mine | fields)


def backend(name="torch", **fields):
    usual = {"version": "2.0", "machine": "x86_64", "checked": 90, "unsupported": 10, "coverage": COVERAGE}
    return BackendEntry(name=name, **usual | {"spec": name} | fields)


def summary_of(findings, **fields):
    entries = [
        FindingEntry(
            id=finding.id,
            backend=finding.backend,
            kind=finding.symptom.kind,
            known=finding.known is not None,
            case=f"findings/{finding.id}/case.json",
            count=3,
        )
        for finding in findings
    ]
    usual = {
        "seed": 7,
        "cases": 100,
        "seconds": 4.0,
        "backends": [backend()],
        "state": "finished",
        "command": ["fuzz", "--seed", "7", "--cases", "100"],
        "timeline": [(1.0, 20, 0), (2.0, 55, min(1, len(findings))), (4.0, 100, len(findings))],
    }
    return Summary(findings=entries, **usual | fields)


def save_run(path, findings=(), **fields):
    summary = summary_of(findings, **fields)
    with RunFolder(path) as folder:
        for finding in findings:
            folder.save_finding(finding)
        folder.save_summary(summary)
        write_reports(folder, summary, findings)
    return path
