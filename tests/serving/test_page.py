from dataclasses import replace

import pytest
from checkpoints import SCORES, make_checkpoint
from playwright.sync_api import expect
from services import behind_a_filter, serving

from offdomain.checkpoint import Checkpoint
from offdomain.manifest import Adaptation
from offdomain.serving import limits

MARKUP = "<x-y onclick=alert(1)>\"'"
PHONE = {"width": 320, "height": 640}


@pytest.fixture
def page(browser):
    return browser.new_page(viewport=PHONE)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("page") / "model")


def check(page, text):
    page.get_by_label("Article").fill(text)
    page.get_by_role("button", name="Check").click()


def test_a_verdict_by_keyboard_on_a_phone_with_nothing_from_elsewhere(page, checkpoint):
    requests, complaints, text = [], [], f"council hoax news {'w' * 300}"
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    with serving(checkpoint) as client:
        page.goto(client.url)
        expect(page.get_by_label("Article")).to_be_focused()
        page.keyboard.insert_text(text)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Reads as fake")).to_be_focused()
        expect(page.locator("#words")).to_have_text(text)
        (expected,) = checkpoint.predict([text]).itertuples()
        expect(page.locator("dd")).to_have_text([f"{expected.probability:.1%}", f"{expected.threshold:.1%}"])
        expect(page.locator("#read")).to_contain_text("whole text: 4 words")
        expect(page.locator("#leading-above li").first).to_contain_text("hoax")
        expect(page.get_by_text("judges style, not facts")).to_be_visible()
        assert [" ".join(row.split()) for row in page.locator("tbody tr").all_inner_texts()] == [
            "In its domain",
            "north 8.0% 0.91 0.97 35.0% 120",
            "Off its domain",
            "south 55.0% 0.42 0.63 88.0% 400",
            "wire 31.0% – – 31.0% 200",
        ]
        assert page.locator("html").evaluate("page => page.scrollWidth") == PHONE["width"]

        page.get_by_label("Article").fill("council")
        expect(page.locator("#result")).to_be_hidden()
        page.keyboard.press("Control+Enter")
        expect(page.locator("#verdict")).to_have_text("Reads as real")
        check(page, "hoax")
        expect(page.locator("#probability")).to_have_text("> 99.9%")
        check(page, "خبر")
        expect(page.locator("#words-status")).to_contain_text("No word moved the score")
    assert complaints == []
    assert all(url.startswith(f"{client.url}/") for url in requests)


def test_markup_stays_text_in_articles_and_in_names(page, checkpoint, tmp_path):
    origin = dict.fromkeys(checkpoint.manifest.origin, MARKUP)
    manifest = replace(checkpoint.manifest, classes=("real", MARKUP), origin=origin)
    marked = Checkpoint.write(tmp_path / "marked", manifest, checkpoint.folder)
    marked.write_scores([replace(SCORES[0], target=MARKUP)])
    with serving(marked) as client:
        page.goto(client.url)
        check(page, f"hoax {MARKUP}")
        expect(page.locator("#words")).to_have_text(f"hoax {MARKUP}")
    expect(page.locator("#verdict")).to_have_text(f"Reads as {MARKUP}")
    expect(page.locator("#odds")).to_be_visible()
    expect(page.get_by_text("Not measured")).to_be_visible()
    assert page.locator("x-y").count() == 0


def test_the_page_says_why_it_has_no_verdict_or_no_scores(page, tmp_path, monkeypatch):
    filtered = behind_a_filter(tmp_path)
    adaptation = Adaptation("parent", "digest", 0.0, "labels", "pool.csv", "digest", 900, 0.9, 0.2, labels=50)
    manifest = replace(filtered.manifest, adaptation=adaptation)
    with serving(Checkpoint.write(tmp_path / "adapted", manifest, filtered.folder)) as client:
        page.goto(client.url)
        expect(page.get_by_text("adapted to pool.csv with 50 labels")).to_be_visible()
        check(page, "hoax")
        expect(page.locator("#verdict")).to_have_text("Reads as opinion")
        expect(page.locator("#name-above")).to_have_text("opinion")
        expect(page.locator("#odds")).to_be_hidden()
        for text in (" ", "https://example.org/hoax", "?!"):
            check(page, text)
            expect(page.locator("#status")).to_contain_text("Paste the article's text; links are not fetched")
            expect(page.locator("#result")).to_be_hidden()
        monkeypatch.setattr(limits, "BODY_BYTES", 20)
        check(page, "hoax " * 9)
        expect(page.locator("#status")).to_contain_text("limit of 20 bytes")
    check(page, "hoax")
    expect(page.locator("#status")).to_contain_text("does not answer")
