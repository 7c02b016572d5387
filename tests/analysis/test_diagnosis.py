from dataclasses import replace

import pytest

from offdomain.analysis.diagnosis import Facts, diagnose, sentence
from offdomain.analysis.estimate import Interval

EVEN = Facts(300, 0.5, 0.5, 0.5, macro_f1=Interval(0.55, 0.45, 0.65))


def parts(prior, discrimination, target_threshold):
    found = {"prior": prior, "discrimination": discrimination, "target_threshold": target_threshold}
    return found | {"source_threshold": 0}


@pytest.mark.parametrize(
    ("auroc", "diagnosis"),
    [
        ((0.54, 0.47, 0.61), "no better than chance"),
        ((0.53, 0.52, 0.54), "no better than chance"),
        ((0.62, 0.50, 0.74), "cannot tell"),
        ((0.63, 0.49, 0.78), "cannot tell"),
        ((0.50, 0.30, 0.70), "cannot tell"),
        ((0.63, 0.55, 0.71), "better than chance"),
    ],
)
def test_chance_needs_evidence_of_no_skill(auroc, diagnosis):
    assert diagnose(replace(EVEN, auroc=Interval(*auroc))) == diagnosis


def test_a_clear_gain_on_one_sided_calls_is_a_misplaced_threshold_though_seeds_blur_the_auroc():
    facts = Facts(300, 0.5, 1, 1, Interval(0.33, 0.3, 0.36), auroc=Interval(0.62, 0.5, 0.74))
    facts = replace(facts, gain=Interval(0.28, 0.18, 0.38), loss=Interval(0.62, 0.55, 0.7))
    facts = replace(facts, auroc_loss=Interval(0.35, 0.2, 0.5), parts=parts(0, 0.33, 0.29))
    assert diagnose(facts) == "threshold misplaced"
    assert "lost ranking costs more still, 0.33" in sentence("threshold misplaced", facts)


def test_ranking_is_lost_only_when_it_costs_most():
    facts = replace(EVEN, auroc=Interval(0.875, 0.86, 0.89), auroc_loss=Interval(0.045, 0.02, 0.07))
    facts = replace(facts, loss=Interval(0.23, 0.2, 0.26), gain=Interval(0.07, 0.05, 0.09))
    assert diagnose(replace(facts, parts=parts(0.05, 0.1, 0.08))) == "ranking lost"
    mixed = replace(facts, parts=parts(0.1, 0.05, 0.08))
    assert diagnose(mixed) == "mixed causes"
    assert "0.10, ranking for 0.05, the target's threshold for 0.08" in sentence("mixed causes", mixed)


def test_calling_nearly_every_row_positive_is_named_a_collapse():
    facts = Facts(15_000, 0.29, 0.97, 0.97, Interval(0.26, 0.25, 0.27), auroc=Interval(0.6, 0.59, 0.61))
    facts = replace(facts, gain=Interval(0.3, 0.28, 0.31), loss=Interval(0.61, 0.53, 0.66))
    facts = replace(facts, auroc_loss=Interval(0.33, 0.3, 0.4), parts=parts(0.02, 0.3, 0.29))
    assert "collapsed to one class (97% of rows are called positive" in sentence(diagnose(facts), facts)
