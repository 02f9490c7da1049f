"""The HTML report, in headless Chromium."""

import pytest
from msgspec import structs
from playwright.sync_api import expect
from reporting.samples import KNOWN, add_case, backend, crash, mismatch, save_run

MARKUP = """</pre></text></script>"'><img src=x onerror=alert(1)>"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    findings = [mismatch("aaaa"), crash("bbbb"), mismatch("cccc", add_case(9, 40), (4, 33), known=KNOWN)]
    backends = [backend(), backend("mine", coverage={"add/int32/-/-": 3})]
    return save_run(tmp_path_factory.mktemp("run"), findings, backends=backends)


def shown(page):
    return [item.get_attribute("id")[-4:] for item in page.locator(".finding:visible").all()]


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_the_verdict_comes_first(visit, run):
    header = visit(run / "index.html").locator("header").inner_text()
    for text in ("2 new findings", "2.0", "x86_64", "seed 7", "graphparity fuzz --seed 7 --cases 100"):
        assert text in header


def test_filters(visit, run):
    page = visit(run / "index.html")
    page.select_option("#findings [name=backend]", "torch")
    assert shown(page) == ["aaaa", "cccc"]
    page.select_option("[name=status]", "known")
    assert (shown(page), page.locator("output").inner_text()) == (["cccc"], "1 of 3")

    page.select_option("#findings [name=backend]", "")
    page.select_option("[name=status]", "")
    page.keyboard.press("/")
    page.keyboard.type("POOL nchw")
    assert shown(page) == ["aaaa"]

    page.fill("[name=text]", "upstream's")
    assert shown(page) == ["cccc"]

    page.select_option("#coverage [name=backend]", "mine")
    assert page.locator(".heat:visible td[class^=h]").all_inner_texts() == ["3"]


def test_copy_buttons(visit, run):
    page = visit(run / "index.html")
    card = page.locator("#finding-aaaa")
    for name, button in (("repro.py", "Copy repro.py"), ("case.json", "Copy case.json")):
        card.get_by_label(button).click()
        expect(card.get_by_label(button)).to_have_text("Copied")
        assert clipboard(page) == (run / "findings" / "aaaa" / name).read_text()

    # As on a page served over plain HTTP.
    page.evaluate("() => { navigator.clipboard.writeText = undefined }")
    card.get_by_label("Copy Bug report").click()
    assert clipboard(page).startswith("### pool gives wrong values")


def test_a_finding_opens_by_keyboard_and_by_link(visit, run):
    page = visit(run / "index.html")
    expect(page.locator("#finding-cccc .body")).to_be_hidden()
    page.locator("#finding-cccc > summary").press("Enter")
    expect(page.locator("#finding-cccc .body")).to_be_visible()
    page.locator("#finding-bbbb > summary a").click()
    assert page.url.endswith("#finding-bbbb")
    expect(page.locator("#finding-bbbb .body")).to_be_visible()
    expect(visit(run / "index.html", "#finding-cccc").locator("#finding-cccc .body")).to_be_visible()


def test_dark_and_on_a_phone(visit, run):
    phone = {"width": 360, "height": 740}
    page = visit(run / "index.html", "#finding-cccc", color_scheme="dark", viewport=phone)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 23)"
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text(visit, tmp_path):
    texts = dict.fromkeys(("title", "message", "stderr", "backend", "spec", "version"), MARKUP)
    known = structs.replace(KNOWN, reason=MARKUP, link="javascript:alert(1)")
    case = add_case(3, a=MARKUP, y="<img>")
    findings = [mismatch("1", case, (0,), needs=(MARKUP,), **texts), crash(known=known)]
    backends = [backend(MARKUP, coverage={"<img>/<img>/-/-": 1})]
    save_run(tmp_path, findings, backends=backends, command=[MARKUP], passes={MARKUP: 1})

    page = visit(tmp_path / "index.html")
    assert page.locator("img, a[href^=javascript]").count() == 0
    card = page.locator("#finding-1")
    assert card.locator("h3").inner_text() == card.locator(".message").inner_text() == MARKUP
    assert card.locator(".guilty .head").text_content().startswith("<img> = add")
    page.select_option("#findings [name=backend]", MARKUP)
    expect(page.locator(".finding:visible")).to_have_count(1)
