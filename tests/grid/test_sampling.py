import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import write_study

from offdomain import Study
from offdomain.audit.tokens import first_words
from offdomain.grid.sampling import length_matched


def test_a_word_cap_cuts_a_script_without_spaces():
    assert first_words("今天天气很好", 3) == "今天天"
    assert first_words("two words", 3) == "two words"


@pytest.mark.parametrize("word", [" word", "字"])
def test_length_matching_removes_the_confound_and_keeps_the_class_shares(word):
    random = np.random.default_rng(0)
    labels = (random.random(3000) < 0.3).astype(int)
    words = np.exp(random.normal(3 + labels, 0.7)).astype(int) + 1
    rows = pd.DataFrame(
        {"label": labels, "words": words, "text": [f"{n}{word * w}" for n, w in enumerate(words)]}
    )
    matched = length_matched(rows)
    assert roc_auc_score(rows["label"], rows["words"]) > 0.8
    assert roc_auc_score(matched["label"], matched["words"]) == pytest.approx(0.5, abs=0.03)
    assert matched["label"].mean() == pytest.approx(labels.mean(), abs=0.01)
    assert len(matched) > 800
    assert set(length_matched(rows[::-1]).index) == set(matched.index)


def test_a_word_cap_cuts_training_and_target_rows_alike(tmp_path):
    write_study(tmp_path, train={"north": ["south"]}, ablations={"short": {"max_words": 5}})
    base, short = Study.load(tmp_path).plan().fits
    for whole, cut in (
        (base.training, short.training),
        (base.targets["south"][0], short.targets["south"][0]),
    ):
        expected = {row.id: " ".join(row.text.split()[:5]) for row in whole.rows.itertuples()}
        assert dict(zip(cut.rows["id"], cut.rows["text"], strict=True)) == expected
