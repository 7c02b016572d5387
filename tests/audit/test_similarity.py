from itertools import combinations

import numpy as np
import pytest
from generated_texts import edited, grams, jaccard, prose
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from offdomain.audit import families, similarity
from offdomain.audit.similarity import THRESHOLD, search, tfidf_cosine
from offdomain.audit.sketches import shingle_set, sketch


def found_pairs(texts):
    pairs = {}

    def admit(position, matches):
        pairs.update({(other, position): value for other, value in matches})
        return True

    search(texts, admit)
    return pairs


def brute_force_pairs(texts):
    matrix = CountVectorizer(analyzer=grams).fit_transform(texts)
    shared = (matrix @ matrix.T).toarray()
    values = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
    return {
        (left, right): values[left, right] for left, right in np.argwhere(np.triu(values >= THRESHOLD, 1))
    }


@pytest.mark.parametrize(("words", "changes"), [(5, 0), (25, 1), (60, 2), (500, 22)])
def test_search_finds_what_brute_force_finds(words, changes):
    pages = [prose(seed, words) for seed in range(150)]
    texts = pages + [
        edited(page, changes, seed) + "!" * copy for copy in (1, 3) for seed, page in enumerate(pages)
    ]
    expected, found = brute_force_pairs(texts), found_pairs(texts)
    assert sum(value < 0.9 for value in expected.values()) > 40
    assert found.items() <= expected.items()
    assert len(found) >= 0.99 * len(expected)


def test_search_is_exact_in_a_crowd_around_the_threshold():
    texts = [edited(prose(0, 200), 3 + seed % 12, seed) for seed in range(400)]
    expected, found = brute_force_pairs(texts), found_pairs(texts)
    assert 5_000 < len(expected) < 50_000
    assert found.items() <= expected.items()
    assert len(found) >= 0.999 * len(expected)


def test_every_pair_of_candidates_lies_in_one_family():
    sketches = sketch([edited(prose(seed % 3, 100), seed % 25, seed) for seed in range(300)])
    family = {
        member: place for place, members in enumerate(families.families(sketches)) for member in members
    }
    pairs = [
        (left, right)
        for left in range(300)
        for right in np.flatnonzero(families.are_candidates(sketches[left], sketches[:left]))
    ]
    assert len(pairs) > 500
    assert all(family[left] == family[right] for left, right in pairs)
    assert len(set(family.values())) >= 3


def test_a_pair_exactly_at_the_threshold_matches():
    text = "abcdefghijklmnopqrstuvwx"
    assert found_pairs([text, text[:21]]) == {(0, 1): 17 / 20}
    assert found_pairs([text, text[:20]]) == {}


def test_texts_shorter_than_a_shingle_match_only_themselves():
    assert found_pairs(["cat", "dog", "a", "猫", "cats", "cat"]) == {(0, 5): 1.0}
    assert found_pairs([]) == {}


def test_ten_thousand_copies_of_a_page_take_linear_work(monkeypatch):
    compared = []
    differing, family_jaccard = families._differing, similarity._family_jaccard

    def counted(function):
        def call(*arguments):
            result = function(*arguments)
            compared.append(result.size)
            return result

        return call

    monkeypatch.setattr(families, "_differing", counted(differing))
    monkeypatch.setattr(similarity, "_family_jaccard", lambda texts: counted(family_jaccard(texts)))
    page, kept = prose(0, 80), []

    def admit(position, matches):
        kept.append(not matches)
        return not matches

    search([f"{page} {copy}" for copy in range(10_000)], admit)
    assert (len(kept), sum(kept)) == (10_000, 1)
    assert sum(compared) < 200 * 10_000


@given(st.lists(st.text(max_size=40), min_size=1, max_size=8))
def test_a_sketch_ignores_its_neighbours_and_shingles_are_the_5_grams(texts):
    assert (sketch(texts) == np.concatenate([sketch([text]) for text in texts])).all()
    assert [len(shingle_set(text)) for text in texts] == [len(grams(text)) for text in texts]


@pytest.mark.parametrize("words", [8, 40, 1000])
def test_sketches_estimate_jaccard(words):
    pairs = [(prose(seed, words), edited(prose(seed, words), words // 8, seed)) for seed in range(100)]
    errors = [np.equal(*sketch(pair)).mean() - jaccard(*pair) for pair in pairs]
    assert abs(np.mean(errors)) < 0.015
    assert np.std(errors) < 0.05


def test_cosine_equals_scikit_learns():
    texts = [prose(1), edited(prose(1), 3), prose(2), prose(1) + " " + prose(1, 20)]
    vectors = (
        TfidfVectorizer(analyzer="char", ngram_range=(5, 5), lowercase=False).fit_transform(texts).toarray()
    )
    cosine = tfidf_cosine(texts)
    for left, right in combinations(range(4), 2):
        assert cosine(texts[left], texts[right]) == pytest.approx(vectors[left] @ vectors[right])
