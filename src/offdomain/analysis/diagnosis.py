"""The rules that turn the numbers of one direction into a diagnosis and a sentence."""

from dataclasses import dataclass
from math import isnan

from offdomain.analysis.estimate import UNKNOWN, Interval

REVERSED = "labels probably reversed"
COLLAPSED = "collapsed to one class"
CHANCE = "no better than chance"
MISPLACED = "threshold misplaced"
RANKING_LOST = "ranking lost"
PRIOR = "class balance changed"
WORSE = "worse, cause unknown"
HOLDS = "holds"
SKILLED = "better than chance"
UNCLEAR = "cannot tell"
ONE_CLASS = "one-class target"

REVERSED_AUROC = 0.3
TRIVIAL_SKILL = 0.55
"""An AUROC or Macro-F1 below this is a coin's for any practical end, however many rows confirm it."""
PROMISING_AUROC, POSSIBLE_AUROC = 0.65, 0.8
"""An interval that reaches 0.5 shows too few rows, not no skill, if its value or its top is this high."""
RARE_CALLS = 0.02
SMALL_LOSS = 0.05
TOLERATED_LOSS = 0.1
CLEAR_GAIN = 0.05


@dataclass(frozen=True)
class Facts:
    """What is known of one direction. What is not stays NaN, which fails every comparison below."""

    n: int
    positive_share: float
    predicted_positive_share: float
    one_sidedness: float
    """The share of rows that a fit gives to its favourite class, averaged over fits."""
    macro_f1: Interval = UNKNOWN
    balanced_accuracy: Interval = UNKNOWN
    auroc: Interval = UNKNOWN
    source_macro_f1: float = float("nan")
    source_auroc: float = float("nan")
    loss: Interval = UNKNOWN
    auroc_loss: Interval = UNKNOWN
    gain: Interval = UNKNOWN
    share: Interval = UNKNOWN
    prior_part: float = float("nan")

    @property
    def skill(self) -> Interval:
        """AUROC, or balanced accuracy where there are only verdicts. Chance is 0.5 for both."""
        return self.balanced_accuracy if isnan(self.auroc.value) else self.auroc

    @property
    def one_sided(self) -> bool:
        rarer_class = min(self.positive_share, 1 - self.positive_share)
        return 1 - self.one_sidedness <= min(RARE_CALLS, rarer_class / 4)


def diagnose(facts: Facts) -> str:
    skill, loss, gain = facts.skill, facts.loss, facts.gain
    if facts.positive_share in (0, 1):
        return ONE_CLASS
    if skill.value < REVERSED_AUROC and skill.high < 0.5:
        return REVERSED
    if not skill.low > 0.5 or skill.high < TRIVIAL_SKILL:
        if facts.one_sided:
            return COLLAPSED
        return CHANCE if skill.value < PROMISING_AUROC and skill.high < POSSIBLE_AUROC else UNCLEAR
    lost = loss.low > 0 and loss.value >= SMALL_LOSS
    # Moving the threshold lifts any one-sided model to a coin's level, which is no repair.
    repairable = facts.macro_f1.value + gain.value >= TRIVIAL_SKILL and gain.value >= (
        loss.value / 2 if lost else CLEAR_GAIN
    )
    if repairable and gain.low > 0:
        return MISPLACED
    if lost and facts.prior_part >= loss.value / 2:
        return PRIOR
    if lost and facts.auroc_loss.low > 0 and not repairable:
        return RANKING_LOST
    if facts.one_sided:
        return COLLAPSED
    if lost:
        return WORSE
    if isnan(loss.value):
        return SKILLED
    return HOLDS if loss.high < TOLERATED_LOSS else UNCLEAR


def sentence(diagnosis: str, facts: Facts) -> str:
    """The diagnosis with the numbers behind it. Brackets hold 95% intervals."""
    called = facts.predicted_positive_share
    if diagnosis == ONE_CLASS:
        label, kind = ("positive", "negative") if facts.positive_share else ("negative", "positive")
        return (
            f"All {facts.n:,} rows are {label}, so only the false-{kind} rate can be measured: "
            f"it is {abs(facts.positive_share - called):.1%}."
        )
    calls = f"{called:.0%} of rows are called positive and {facts.positive_share:.0%} are"
    if facts.one_sided:
        calls = f"the calls have collapsed to one class ({calls})"
    skill = f"{'balanced accuracy' if isnan(facts.auroc.value) else 'AUROC'} is {_shown(facts.skill)}"
    if not isnan(facts.source_auroc):
        skill += f" against {facts.source_auroc:.2f} in domain"
    gain = _shown(facts.gain)
    if facts.loss.low > 0 and facts.gain.value > 0 and not isnan(facts.share.value):
        gain += f", {facts.share.value:.0%} of the loss"
    repair = ""
    if not isnan(facts.gain.value):
        reached = facts.macro_f1.value + facts.gain.value
        repair = (
            f"; a threshold fitted on target labels gains {gain}, and reaches {reached:.2f} where a biased "
            "coin scores 0.50"
        )
    reason = {
        REVERSED: f"{skill}, far below the 0.50 of chance, so the labels are probably reversed, unless the "
        "source's cues point the other way here",
        COLLAPSED: f"{calls}, and {skill}",
        CHANCE: f"{skill}, which shows no real skill beyond chance (0.50); {calls}",
        MISPLACED: f"the threshold is misplaced: {calls}, while {skill}{repair}",
        RANKING_LOST: f"ranking is lost: {skill}{repair}",
        PRIOR: f"the other class balance alone costs {facts.prior_part:.2f}; {skill}{repair}",
        WORSE: f"the cause cannot be told: {skill}{repair}",
        HOLDS: f"performance holds, and {skill}",
        SKILLED: f"{skill}, better than chance{repair}; without in-domain rows the loss is unknown",
        UNCLEAR: f"{skill}{repair}; there are too few rows or seeds to tell more",
    }[diagnosis]
    return f"{_change(facts)}; {reason}."


def _change(facts: Facts) -> str:
    if isnan(facts.loss.value):
        return f"Macro-F1 is {_shown(facts.macro_f1)} on {facts.n:,} rows"
    return (
        f"Macro-F1 goes from {facts.source_macro_f1:.2f} in domain to {facts.macro_f1.value:.2f} on "
        f"{facts.n:,} rows, a loss of {_shown(facts.loss)}"
    )


def _shown(number: Interval) -> str:
    form = "z.3f" if 0 < number.high - number.low < 0.02 else "z.2f"
    bounds = "" if isnan(number.low) else f" [{number.low:{form}}, {number.high:{form}}]"
    return f"{number.value:{form}}{bounds}"
