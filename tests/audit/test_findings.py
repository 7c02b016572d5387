import numpy as np
import pytest
from audited import audit_of, corpus_of, marked, prose

from offdomain.audit.findings import SEVERITIES
from offdomain.audit.pipeline import TokenWindow
from offdomain.audit.wording import percent, quoted


def finding(audit, check):
    (found,) = audit.findings[audit.findings["check"] == check].itertuples()
    return found


@pytest.mark.parametrize("external", [(), ("noise",)])
@pytest.mark.parametrize(("seed", "size"), list(enumerate([20, 40, 80, 160, 320, 640])))
def test_random_labels_raise_no_alarm(seed, size, external):
    random = np.random.default_rng(seed)
    extras = random.choice([" Reuters said", "!", " via Snopes", "?", ""], size)
    texts = list(map(str.__add__, prose(random.integers(10, 80, size), seed), extras))
    audit = audit_of(corpus_of("noise", texts, random.permutation(size) % 2), external=external)
    assert set(audit.findings["check"]) <= {"small test set"}
    assert audit.cues.empty


def test_findings_come_worst_first_in_the_users_class_names():
    audit = audit_of(marked("wire", negative="{}, Reuters said"), classes=("ham", "spam"))
    assert audit.findings["severity"].map(SEVERITIES.index).is_monotonic_increasing
    first = audit.findings.iloc[0]
    assert (first.severity, first.check) == ("high", "source terms")
    assert "`reuters` is in 100% of ham rows and 0% of spam rows" in first.finding
    assert audit.findings.iloc[-1].finding.startswith("The test set has only 30 rows")


@pytest.mark.parametrize(
    ("word", "garbled"), [("itâ€™s", True), ("cafÃ©", True), ("\ufffd", True), ("¡", False)]
)
def test_one_sided_characters_are_called_garbled_only_when_they_are(word, garbled):
    found = finding(audit_of(marked("news", positive=f"{word} {{}}")), "characters")
    assert found.severity == "high"
    assert found.finding.startswith("Garbled") == garbled


def test_each_kind_of_dropped_row_is_counted_against_its_own_corpus():
    texts = prose([20] * 400)
    labels = [0, 1] * 200
    first = corpus_of(
        "first", texts[:100] + texts[:30] + texts[40:42] + [""] * 8, labels[:130] + [1, 0] + [0] * 8
    )
    second = corpus_of("second", texts[50:], labels[50:])
    audit = audit_of(first, second)
    assert "30 rows (21%)" in finding(audit, "duplicates").finding
    assert "4 rows (3%)" in finding(audit, "conflicting labels").finding
    assert "8 rows (6%)" in finding(audit, "unusable rows").finding
    assert "50 texts with first (36% of rows in first)" in finding(audit, "overlap").finding


def test_dropping_mostly_one_class_is_reported():
    texts = prose([20] * 250)
    audit = audit_of(corpus_of("news", texts + texts[:50] * 3, [1] * 50 + [0] * 200 + [1] * 150))
    assert "from 50% to 20%" in finding(audit, "lopsided dropping").finding
    assert finding(audit, "imbalance").finding.startswith("80% of rows are real")


def test_length_gap_and_truncation_are_reported():
    window = TokenWindow("spaces", 50, lambda texts: np.array([len(text.split()) > 50 for text in texts]))
    audit = audit_of(marked("claims"), corpus_of("stories", prose([100] * 40, 1), [0, 1] * 20), window=window)
    assert "5.0 times as long as that of claims" in finding(audit, "length gap").finding
    assert finding(audit, "truncation").corpus == "stories"


def test_shares_are_not_rounded_to_none_or_all():
    shown = [percent(share) for share in (0, 0.0004, 0.004, 0.5, 0.997, 0.9999, 1)]
    assert shown == ["0%", "under 0.1%", "0.4%", "50%", "99.7%", "over 99.9%", "100%"]


def test_only_right_to_left_text_is_isolated():
    assert [quoted("news"), quoted("خبر")] == ["`news`", "`\u2068خبر\u2069`"]


@pytest.mark.parametrize(("damaged", "opening"), [(80, "Garbled characters"), (20, "A habit of typing")])
def test_most_rows_decide_whether_a_character_is_damage(damaged, opening):
    texts = prose([30] * 200)
    # The damage stands too far from the first "â" to show in an example.
    texts[:100] = [f"{text[: n % 9]}â{text}{' â€œ' * (n < damaged)}" for n, text in enumerate(texts[:100])]
    findings = audit_of(corpus_of("wire", texts, [0] * 100 + [1] * 100)).findings
    worst = findings[findings["check"] == "characters"].iloc[0]
    assert worst["finding"].startswith(opening)
    assert "`â` is in 100% of real rows" in worst["finding"]
