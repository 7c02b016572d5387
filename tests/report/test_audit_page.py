import shutil

import pytest
from audited import audit_of, corpus_of, marked
from playwright.sync_api import sync_playwright

from offdomain.report.audit_page import render_audit

NAME = "<img src=x>$_$"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def audit():
    wire = marked(NAME, negative="{}, Reuters said", positive="{} افواہ")
    copy = corpus_of("total", wire.rows["raw_text"][:25].tolist(), wire.rows["label"][:25])
    return audit_of(wire, copy, external=["total"])


def test_the_page_repeats_exactly(audit):
    assert render_audit(audit, "Audit") == render_audit(audit, "Audit")


def test_the_page_reads_in_a_sandboxed_frame(audit):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        requests = []
        page.on("request", requests.append)
        page.set_content('<iframe sandbox width="1000" height="700"></iframe>')
        page.evaluate("html => document.querySelector('iframe').srcdoc = html", render_audit(audit, NAME))
        frame = page.frame_locator("iframe")
        assert frame.locator("h1").inner_text() == NAME
        assert frame.locator("h2").first.inner_text() == "Findings"
        assert frame.locator("#section-1 .callout").count() == len(audit.findings)
        assert frame.locator("code").first.inner_text() == "reuters"
        assert frame.locator("svg").count() == 2
        assert frame.locator("svg").first.get_by_text(NAME).is_visible()
        assert frame.get_by_role("cell", name="25 (100%)").count() == 2
        assert frame.get_by_role("cell", name="0.333, no skill").count() > 0
        assert frame.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
        assert frame.locator("img, script").count() == 0
        assert requests == []
