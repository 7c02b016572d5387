import pickle
import re
import subprocess
import sys
import unicodedata

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offdomain.errors import OffdomainError
from offdomain.text.cleaner import RULES_VERSION, Cleaner
from offdomain.text.terms import SOURCE_TERMS

clean = Cleaner()


@pytest.mark.parametrize(
    "dateline",
    [
        "WASHINGTON (Reuters) - ",
        "WASHINGTON (Reuters) -- ",
        "(Reuters) - ",
        " (REUTERS) – ",
        "LIMA(Reuters) - ",
        "NEW YORK/SAN JUAN (Reuters) - ",
        "WEST PALM BEACH, Fla./WASHINGTON (Reuters) - ",
        "ST. LOUIS, Mo. (AP) — ",
        "COX’S BAZAR, Bangladesh (Reuters) - ",
        "GOMA, Democratic Republic of Congo (Reuters) - ",
        "SÃO PAULO, March 3 (Reuters) - ",
        "WASHINGTON D.C. (UPI) -- ",
        "LONDON (Thomson Reuters Foundation) - ",
        "Washington (CNN) ",
        "Cape Town (AFP) - ",
        "washington (reuters) - ",
        "MOSCOW (Fox News) - ",
        "NEW YORK (IFR) - ",
        "WASHINGTON — ",
        "CHARLOTTE, North Carolina - ",
    ],
)
@pytest.mark.parametrize("title", ["", "Talks stall with the EU. ", "Who pays? ", "Talks with NATO\n"])
def test_a_dateline_leaves_the_text_that_never_had_one(title, dateline):
    assert clean(f"{title}{dateline}The council met.") == " ".join(f"{title}The council met.".split())


@pytest.mark.parametrize(
    "credit",
    [
        "Featured image via Ann McLee/Getty Images",
        " featured image: screengrab",
        "Feature Image via screen capture from the video.",
        "Photo by Ann Lee/Getty Images.",
        "\n\nImage Credit: Lee Studios",
        "\n\nAnn Lee/AFP/Getty Images",
        " (Photo: Lee Studios)",
        " (AP Photo/Ann Lee)",
        " (Reporting by Ann Lee; Editing by Bo Kim)",
        "Via: The Example Times",
        " Read more: Daily Mail ",
        " Source: example.org",
        " -Via: Example News",
        "READ MORE WORLD NEWS AT: Example Files",
        " pic.twitter.com/a1B2c3",
        " [Reuters]",
        " - BBC News",
        " | CNN",
    ],
)
def test_a_credit_leaves_the_text_that_never_had_one(credit):
    assert clean(f"The council met.{credit}") == "The council met."


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("He told Reuters on Monday.", "He told on Monday."),
        ("He told the BBC that it rained.", "He told that it rained."),
        ("The Reuters/Ipsos poll", "The Ipsos poll"),
        ("CNN's anchor left", "anchor left"),
        ("CNN: Mayor quits", "Mayor quits"),
        ("Mayor quits - CNN", "Mayor quits"),
        ("Mayor Quits Again (CNN)", "Mayor Quits Again"),
        ("Banks, FOX  NEWS, unions", "Banks, unions"),
        ('He said "Snopes" lies', "He said lies"),
        ('"Yes" TMZ "no"', '"Yes" "no"'),
        ("See PolitiFact.com today", "See today"),
        ("Fox Reuters News said so", "said so"),
        ("Ｒｅｕｔｅｒｓ and Reu\u00adters agree", "and agree"),
        ("据Reuters报道", "据报道"),
        ("It ended.Via: The ExampleHe left.", "It ended.He left."),
        ("It ended. Via: Example On Monday he left.", "It ended. On Monday he left."),
        ("It ended? Via: example.comYes, it did.", "It ended? Yes, it did."),
        ("It ended Via: Example News", "It ended"),
        ("It ended. READ MORE: Mayor quits at last", "It ended. Mayor quits at last"),
        ("It ended.\nPhoto by Ann Lee\nHe left.", "It ended. He left."),
        ("Go to https://www.cnn.com/a?b=1&copy=2.", "Go to [URL]."),
        ("(see www.example.org) or bit.ly/x1, now", "(see [URL]) or [URL], now"),
        ("见http://example.org/a这里", "见[URL]这里"),
        ("Mail ann.lee@reuters.com or @ann_lee!", "Mail [EMAIL] or [USER]!"),
        ('<p class="x">One</p><p>t<b>w</b>o</p><!-- c --><script>a<b</script>', "One two"),
        ("Q&amp;A &amp;amp; it&#39;s&nbsp;ﬁne\t\r\n", "Q&A & it's fine"),
    ],
)
def test_cleaning(raw, cleaned):
    assert clean(raw) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "a < b > c",
        "if a<b and c>d then <sarcasm> <3",
        "R&D&notes; AT&T",
        "Gettysburg, reuterswise, McNPR and the politicos",
        "BREAKING - Mayor quits",
        "SEN. ANN LEE (R) - I object.",
        "Source: Mayor to quit",
        "Apply via: the form. We should read more: it helps.",
        "Photo: Mayor Bows To King",
        "It broke. Sources: the mayor knew all along.",
        "Photo from the rally shows a crowd.",
        "The featured image of the show was a cat.",
        "Meet @5 or @ home, awww.So cute, and/or 1/2",
        "f() is ( ) - empty , as typed",
        "وزیر\u200cاعظم نے کہا، «یہ خبر غلط ہے»۔ کیا؟ ۱۲۳",
        "می\u200cخواهم \u200fשָׁלוֹם क्\u200dष हिन्दी ภาษา\u200bไทย 한국어 👨\u200d👩\u200d👧",
    ],
)
def test_content_is_left_alone(text):
    assert clean(text) == text


def test_a_long_text_is_normalised_as_a_whole():
    text = "e\u0301\u1112\u1161\u11ab か\u3099ا\u0653" * 500
    assert clean(text) == unicodedata.normalize("NFKC", text)


@given(
    st.lists(st.sampled_from([*SOURCE_TERMS[:12], *"()[]-.,:/\n", " ", " ", "the ", "Word", "LIMA", "'s"]))
)
def test_no_term_survives_and_no_word_is_invented(parts):
    cleaned = clean(" ".join(parts))
    assert clean.terms_in(cleaned) == []
    assert set(re.findall(r"\w+", cleaned)) <= set(re.findall(r"\w+", " ".join(parts)))


def test_terms_are_listed_in_order_with_repeats():
    text = "CNN and BBC News, pic.twitter.com/x, not CNNs; cnn"
    assert clean.terms_in(text) == ["cnn", "bbc news", "twitter.com", "cnn"]


def test_added_terms_are_whole_words_in_any_script():
    cleaner = Cleaner.edited(
        add=["Daily  Bugle", "جنگ", "भारत", "新华社", "Hürriyet", "İHA", "C++"], keep=["CNN"]
    )
    assert cleaner("CNN DAILY BUGLE HÜRRIYET İHA C++ Reuters C") == "CNN C"
    assert cleaner("جنگ جنگل جنگ\u200cها भारत भारती 据新华社报道") == "جنگل جنگ\u200cها भारती 据报道"
    assert cleaner("KARACHI (Daily Bugle) - It rained.") == "It rained."


def test_mistaken_edits_are_refused():
    with pytest.raises(OffdomainError, match=r'keep_terms: "Rueters".*Did you mean "reuters"'):
        Cleaner.edited(add=[], keep=["Rueters"])
    with pytest.raises(OffdomainError, match="no letter or digit"):
        Cleaner.edited(add=[" "], keep=[])


def test_a_stored_cleaner_comes_back_equal_unless_its_rules_differ():
    cleaner = Cleaner.edited(add=["bugle"], keep=["bbc"])
    assert Cleaner.from_record(cleaner.to_record()) == pickle.loads(pickle.dumps(cleaner)) == cleaner
    with pytest.raises(OffdomainError, match="rules version"):
        Cleaner.from_record({"rules_version": RULES_VERSION + 1, "terms": []})


HOSTILE = [
    *"<(@/:.-&A \n",
    *["<a ", "<!--", "<script>", "&amp;", "a.", "a@", "www.", "http://", "http://(", ".com/", "\u0301\u0316"],
    *["AB ", "A, ", "AB/", "(AP) - ", "CNN ", "CNN,", "Fox ", "Ab/Getty ", ".Via: A ", "Featured image via "],
    *[".Photo by A ", "(Photo: ", "READ MORE A:"],
]


def test_hostile_texts_finish():
    # One quadratic pattern would need minutes; a subprocess can be stopped where a regex cannot.
    script = (
        "from offdomain.text.cleaner import Cleaner\n"
        f"for unit in {HOSTILE!a}: Cleaner()('x ' + unit * (100_000 // len(unit)) + 'CNN é')"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0


def test_isot_keeps_no_trace_of_its_datelines_and_credits(real_data):
    real, fake = (pd.read_csv(real_data / "isot" / name, nrows=1500) for name in ("True.csv", "Fake.csv"))
    opening = real["text"].map(clean).str[:60]
    assert real["text"].str[:60].str.contains("(Reuters) -", regex=False).mean() > 0.95
    assert opening.str.contains(r"^\W*[-–—]|\(\s*\)|Reuters|^[A-Z]{6,}\b").mean() < 0.005
    credit = r"(?i)featured image|getty|pic\.twitter"
    cleaned = fake["text"].map(clean)
    for pattern in (credit, r"Via:|Read more:|READ MORE[ A-Z]*:"):
        assert cleaned.str.count(pattern).sum() < 0.01 * fake["text"].str.count(pattern).sum()


def test_urdu_news_changes_only_by_normalisation(real_data):
    texts = pd.read_json(real_data / "bend_the_truth" / "bend_the_truth.jsonl", lines=True)["text"]
    urdu = [text for text in texts if not re.search("[a-zA-Z]", text)]
    assert len(urdu) > 500
    for text in urdu:
        assert (
            clean(text).split() == unicodedata.normalize("NFKC", re.sub("[\ufeff\u00ad]", "", text)).split()
        )


def test_every_kind_of_white_space_becomes_one_space():
    spaces = [character for character in map(chr, range(0x3001)) if character.isspace()]
    assert {clean(f"{space}a{space * 2}b{space}") for space in spaces} == {"a b"}


def test_a_cleaner_without_terms_keeps_every_word():
    assert Cleaner(terms=())("He told Reuters") == "He told Reuters"
