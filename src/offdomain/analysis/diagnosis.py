"""The rules that turn the numbers of one direction into a diagnosis and a sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf, isnan

from offdomain.analysis.estimate import UNKNOWN, Interval
from offdomain.analysis.proportions import wilson

REVERSED = "labels probably reversed"
COLLAPSED = "collapsed to one class"
CHANCE = "no better than chance"
MISPLACED = "threshold misplaced"
RANKING_LOST = "ranking lost"
PRIOR = "class balance changed"
MIXED = "mixed causes"
WORSE = "worse, cause unknown"
HOLDS = "holds"
SKILLED = "better than chance"
UNCLEAR = "cannot tell"
ONE_CLASS = "one-class target"

REVERSED_AUROC = 0.3
TRIVIAL_SKILL = 0.55
"""An AUROC or Macro-F1 below this is a coin's for any practical end, however many rows confirm it."""
LOW_TOP, LOW_TOP_IF_TRIVIAL = 0.6, 0.65
"""An interval that reaches 0.5 shows no skill only if it stays this low. Otherwise it shows too few rows."""
LEAST_UNITS = 5
"""With fewer rows or groups in a class, a bootstrap has too little to draw from."""
RARE_CALLS = 0.05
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
    parts: Mapping[str, float] = field(default_factory=dict)
    """The loss by the fields of `thresholds.Decomposition`."""
    units: float = inf
    """How many independent rows or groups the target's rarer class has."""
    source_units: float = inf

    @property
    def ranking_costs_most(self) -> bool:
        return bool(self.parts) and self.parts["discrimination"] == max(self.parts.values())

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
    if facts.units < LEAST_UNITS:
        return UNCLEAR
    if skill.value < REVERSED_AUROC and skill.high < 0.5:
        return REVERSED
    skilled = skill.low > 0.5 and skill.high >= TRIVIAL_SKILL
    if not skilled and skill.high < (LOW_TOP_IF_TRIVIAL if skill.value < TRIVIAL_SKILL else LOW_TOP):
        return COLLAPSED if facts.one_sided else CHANCE
    measured = facts.source_units >= LEAST_UNITS
    lost = measured and loss.low > 0 and loss.value >= SMALL_LOSS
    # Moving the threshold lifts any one-sided model to a coin's level, which is no repair.
    repairable = facts.macro_f1.value + gain.value >= TRIVIAL_SKILL and gain.value >= (
        loss.value / 2 if lost and not facts.one_sided else CLEAR_GAIN
    )
    if repairable and gain.low > 0:
        return MISPLACED
    if lost and facts.parts.get("prior", 0) >= loss.value / 2:
        return PRIOR
    if facts.one_sided:
        return COLLAPSED
    if lost and facts.auroc_loss.low > 0 and not repairable:
        return RANKING_LOST if facts.ranking_costs_most else MIXED
    if lost:
        return WORSE
    if not (skilled and measured):
        return UNCLEAR
    if isnan(loss.value):
        return SKILLED
    # A few rows without an error give the bootstrap no width, though many errors could hide behind them.
    hidden = wilson(0, min(2 * facts.units, facts.n)).high
    return HOLDS if loss.high < TOLERATED_LOSS and hidden < TOLERATED_LOSS else UNCLEAR


def sentence(diagnosis: str, facts: Facts) -> str:
    """The diagnosis with the numbers behind it. Brackets hold 95% intervals."""
    called = facts.predicted_positive_share
    if diagnosis == ONE_CLASS:
        label, kind = ("positive", "negative") if facts.positive_share else ("negative", "positive")
        return (
            f"All {facts.n:,} rows are {label}, so only the false-{kind} rate can be measured: "
            f"it is {abs(facts.positive_share - called):.1%}."
        )
    if facts.units < LEAST_UNITS:
        return (
            f"Macro-F1 is {facts.macro_f1.value:.2f} on {facts.n:,} rows; one class amounts to fewer than "
            f"{LEAST_UNITS} independent rows or groups, too few to tell more."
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
    source, prior, ranking, target = (
        f"{facts.parts.get(name, 0):z.2f}"
        for name in ("source_threshold", "prior", "discrimination", "target_threshold")
    )
    also = f"; lost ranking costs more still, {ranking}" * (
        facts.ranking_costs_most and facts.auroc_loss.low > 0
    )
    reason = {
        REVERSED: f"{skill}, far below the 0.50 of chance, so the labels are probably reversed, unless the "
        "source's cues point the other way here",
        COLLAPSED: f"{calls}, and {skill}",
        CHANCE: f"{skill}, which shows no real skill beyond chance (0.50); {calls}",
        MISPLACED: f"the threshold is misplaced: {calls}, while {skill}{repair}{also}",
        RANKING_LOST: f"ranking is lost: {skill}, and {calls}{repair}",
        PRIOR: f"the other class balance alone costs {prior}; {skill}{repair}",
        MIXED: f"the causes are mixed: the class balance accounts for {prior}, ranking for {ranking}, the "
        f"target's threshold for {target} and the source's for {source}; {skill}{repair}",
        WORSE: f"the cause cannot be told: {skill}, and {calls}{repair}",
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
