import numpy as np
import pytest
from scipy import stats

from offdomain.manifest import Reference
from offdomain.serving.drift import ScoreWatch


def watched(reference, *batches):
    watch = ScoreWatch(Reference.of(reference))
    for batch in batches:
        watch.add(batch)
    return watch


@pytest.mark.parametrize("rows", [100, 5000])
def test_the_distance_is_scipys_in_any_number_of_batches(rows):
    random = np.random.default_rng(0)
    reference, scores = random.normal(size=rows), random.normal(0.6, size=900)
    watch = watched(reference, *np.split(scores, 9), [np.nan])
    assert watch.distance == pytest.approx(stats.ks_2samp(reference, scores).statistic, abs=0.003)
    assert "900 texts" in watch.warning and "offdomain adapt" in watch.warning


def test_scores_like_the_sources_raise_no_alarm():
    random = np.random.default_rng(1)
    assert not any(watched(random.normal(size=70), random.normal(size=n)).warning for n in [30, 2000] * 50)
    assert not watched(np.ones(200), np.ones(500) + 1e-6).warning
    assert not watched(random.normal(size=70), [9.0] * 29).warning
