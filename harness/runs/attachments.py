"""The files that go with a finding into a bug report."""

from importlib.util import find_spec

from ...backends.reproducer import reproducer
from ...graph.reference import accepted_outputs
from .records import Finding

ATTACHMENTS = ("repro.py", "case.onnx")


def repro_script(finding: Finding) -> str | None:
    """A stand-alone script, if the backend is a built-in framework."""
    if not finding.built_in:
        return None
    ranges = accepted_outputs(finding.sent, frozenset(finding.allow))
    expected = [ranges[name] for name in finding.sent.graph.outputs]
    crashes = finding.symptom.kind == "crash"
    return reproducer(finding.greeted_as, finding.sent, expected, finding.title, crashes, finding.cpu)


def attachments(finding: Finding) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    if script := repro_script(finding):
        files["repro.py"] = script
    if find_spec("onnx"):
        from ...graph.onnx import to_onnx

        files["case.onnx"] = to_onnx(finding.sent).SerializeToString()
    return files
