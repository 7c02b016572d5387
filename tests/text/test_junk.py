import pytest

from offdomain.text.junk import junk_reason


@pytest.mark.parametrize("text", ["", ".", "- ... !", "[URL]", "[USER] [URL].", "[URL] " * 200])
def test_a_text_without_content_is_empty(text):
    assert junk_reason(text) == "empty"


@pytest.mark.parametrize(
    "text",
    [
        "Watch:",
        "WATCH VIDEO HERE: [URL]",
        "Redirecting...",
        "parked-domain.com.",
        "404 Not Found",
        "Example Site. Please enable JavaScript to continue.",
        "Oops! The page you requested could not be found.",
    ],
)
def test_fragments_and_error_pages_are_junk(text):
    assert junk_reason(text) == "junk"


@pytest.mark.parametrize(
    "text",
    [
        "On taxes.",
        "cat",
        "😂😂",
        "[USER] sure [URL]",
        "جھوٹ",
        "Watch: mayor quits",
        "Account suspended over a joke",
        "The mayor's plan for housing: 404 not found",
        "Mayor quits after a long row over housing. Please enable JavaScript to continue.",
    ],
)
def test_short_claims_headlines_and_tweets_stay(text):
    assert junk_reason(text) == ""
