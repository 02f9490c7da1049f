"""JUnit XML and Markdown."""

from html import unescape
from xml.etree import ElementTree

from markdown_it import MarkdownIt
from reporting.samples import KNOWN, add_case, backend, crash, mismatch, save_run, summary_of

from graphparity.backends.protocol import Cpu
from graphparity.harness.reporting.card import Card
from graphparity.harness.reporting.files import write_report
from graphparity.harness.reporting.report import Entry, Report
from graphparity.harness.runs.folder import RunFolder

MARKUP = "<b>x</b> | [a](http://b) ![c](d) *e* _f_ `g` ~~h~~ &amp; \\"
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_junit_fails_only_on_new_findings(tmp_path):
    save_run(tmp_path, [mismatch("1"), mismatch("2", known=KNOWN), crash("3")])
    (suite,) = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "skipped", "errors")] == ["4", "2", "1", "0"]
    assert [failure.get("type") for failure in suite.iter("failure")] == ["mismatch", "crash"]
    assert "graphparity replay" in suite.find(".//failure").text
    assert suite.find(".//skipped").get("message") == "known: It is upstream's."


def test_a_run_that_checked_nothing_is_not_green(tmp_path):
    save_run(tmp_path, backends=[backend(checked=0, coverage={})])
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//error") is not None
    assert "no case was checked" in (tmp_path / "summary.md").read_text()
    assert "<h1>No case was checked" in (tmp_path / "index.html").read_text()


def test_junit_holds_any_text(tmp_path):
    save_run(tmp_path, [crash(message=f'{MARKUP} "]]>\x1b[0m\x00\uffff')])
    failure = ElementTree.parse(tmp_path / "junit.xml").find(".//failure")
    assert failure.get("message") == rf'{MARKUP} "]]>\x1b[0m\x00\uffff'


def test_markup_stays_text_in_the_summary(tmp_path):
    save_run(tmp_path, [crash(title=f"{MARKUP}\n# more")], backends=[backend(version=MARKUP)])
    cells = markdown.render((tmp_path / "summary.md").read_text()).splitlines()
    cells = [cell[4:-5] for cell in cells if cell.startswith("<td>") and "&lt;b" in cell]
    assert [unescape(cell) for cell in cells] == [f"{MARKUP} # more", MARKUP]
    assert "<" not in "".join(cells)


def test_markup_stays_text_in_the_bug_report(tmp_path):
    text = "```\n<img src=x>\n````"
    finding = crash(title=MARKUP, message=text, stderr=text, needs=(MARKUP,), sent=add_case(2, a=text))
    page = markdown.render(Card(Entry(finding, tmp_path, "new")).bug_report)
    assert not any(tag in page for tag in ("<img", "<b>", "<a ", "<em>", "<s>"))


def test_the_bug_report_holds_a_script_or_else_the_case(tmp_path):
    framework, own = (Card(Entry(finding, tmp_path, "new")) for finding in (mismatch(), crash()))
    assert "import torch" in framework.script
    assert f"```python\n{framework.script}```" in framework.bug_report
    assert f"```json\n{own.case_json}```" in own.bug_report
    assert "graphparity replay case.json --backend exec:./mine" in own.bug_report


def test_a_card_and_its_bug_report_name_the_cpu(tmp_path):
    finding = mismatch(cpu=Cpu("Zen 3", ("avx2",), {"MKL_CBWR": "AVX"}))
    save_run(tmp_path, [finding])
    assert (tmp_path / "index.html").read_text().count("Zen 3 (avx2; MKL_CBWR=AVX)") == 2


def test_a_regression_is_shown_in_every_format(tmp_path):
    with RunFolder(tmp_path) as folder:
        write_report(
            folder,
            Report([(tmp_path, summary_of([]))], [backend()], regressions=["torch declines every pool"]),
        )
    for name in ("index.html", "summary.md", "junit.xml"):
        assert "torch declines every pool" in (tmp_path / name).read_text()
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure") is not None
