"""Do the intervals keep their promises? Simulated studies in which the truth is known.

    python benchmarks/results_error_rates.py comparison [--studies 1000]
    python benchmarks/results_error_rates.py gain [--studies 200]

`comparison` counts how often a winner is named among equally good models. `gain` counts how often the
interval of thresholds.csv holds the gain to expect from a threshold fitted on half as many fresh rows.
Both go through the code that fills the report's tables.
"""

import argparse
import warnings
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from offdomain.analysis.estimate import effective_units
from offdomain.analysis.metrics import Confusion, every_threshold
from offdomain.analysis.resampling import DRAWS, Resamples, halves
from offdomain.analysis.thresholds import REPEATS, crossfit, decisions
from offdomain.results.bootstrap import Measured
from offdomain.results.comparisons import CANNOT_TELL, comparisons_table
from offdomain.results.scenarios import Fits, Scenario

ROW_NOISE, MODEL_NOISE, SEED_NOISE = np.sqrt([0.6, 0.3, 0.1])
"""Parts of a score that all fits share, that one model's fits share, and that is one fit's own."""


@dataclass(frozen=True)
class World:
    """Scores of unit variance, with class means `gap` apart around `shift`. A seed moves its own shift."""

    rows: int
    seeds: int
    models: int = 2
    prior: float = 0.3
    gap: float = 1.5
    shift: float = 0.5
    seed_spread: float = 0.1
    group_size: int = 1
    deterministic: int = 0
    """How many of the models have no seeds. They are placed to be exactly as good as the others."""

    def expected(self, shifts):
        """Macro-F1 on the whole population."""
        recall, false_rate = (special.ndtr(shifts + side * self.gap / 2) for side in (1, -1))
        return Confusion(
            recall * self.prior, false_rate * (1 - self.prior), self.prior, 1 - self.prior
        ).macro_f1()

    def mean_over_seeds(self):
        points, weights = np.polynomial.hermite_e.hermegauss(60)
        return self.expected(self.shift + self.seed_spread * points) @ weights / weights.sum()

    def labels_and_units(self, random, rows):
        units = np.arange(rows) // self.group_size
        return (random.random(units[-1] + 1) < self.prior).astype(np.int8)[units], units

    def scenario(self, random):
        labels, units = self.labels_and_units(random, self.rows)
        shared = self.gap * (labels - 0.5) + ROW_NOISE * random.normal(size=units[-1] + 1)[units]
        models = {}
        for model in range(self.models):
            shifts = self.shift + self.seed_spread * random.normal(size=(self.seeds, 1))
            if fixed := model < self.deterministic:
                wanted = self.mean_over_seeds()
                shifts = np.array([[optimize.brentq(lambda s, w=wanted: self.expected(s) - w, 0, 5)]])
            own = MODEL_NOISE * random.normal(size=units[-1] + 1)[units]
            logits = shared + own + shifts + SEED_NOISE * random.normal(size=(len(shifts), self.rows))
            models[f"model {model}"] = Fits(tuple(range(len(shifts))), logits, deterministic=fixed)
        # The name fixes the draws of seeds, which should differ between studies.
        return Scenario(str(random.random()), "target", "base", units, labels, units, models)

    def true_gain(self, random, fits=4000):
        gains = []
        for shift in self.shift + self.seed_spread * random.normal(size=fits):
            labels, _ = self.labels_and_units(random, self.rows // 2)
            logits = self.gap * (labels - 0.5) + shift + random.normal(size=len(labels))
            ordered = np.sort(logits)[::-1]
            cuts = np.r_[np.inf, (ordered[:-1] + ordered[1:]) / 2, -np.inf]
            gains.append(
                self.expected(shift - cuts[np.nanargmax(every_threshold(labels, logits).macro_f1())])
            )
        return np.mean(gains) - self.mean_over_seeds()


def measured(scenario, random, draws, *, with_gain):
    labels, units = scenario.labels, scenario.units
    rows = Resamples.draw(labels, units, random, draws)
    first_half = halves(labels, units, random, REPEATS) if with_gain else None

    def statistics(logits):
        found = decisions(labels, logits, rows)
        if with_gain:
            found["gain"] = crossfit(labels, logits, first_half, rows)["macro_f1"] - found["macro_f1"]
        return found

    by_model = {
        m: {s: statistics(line) for s, line in f.replicates.items()} for m, f in scenario.models.items()
    }
    return Measured(scenario, by_model, effective_units(labels, units))


def share(hits, studies):
    low, high = stats.binomtest(int(hits), studies).proportion_ci()
    return f"{hits / studies:6.1%} [{low:.1%}, {high:.1%}]"


NULLS = {
    "73 rows, 5 seeds": World(73, 5),
    "73 rows, 5 seeds, 4 models": World(73, 5, models=4),
    "500 rows, 2 seeds": World(500, 2),
    "500 rows, 20 seeds": World(500, 20),
    "500 rows, both deterministic": World(500, 1, deterministic=2),
    "600 rows in 30 groups, 3 seeds": World(600, 3, group_size=20),
    "2,000 rows, 3 unsteady seeds": World(2000, 3, shift=1, seed_spread=0.3),
    "2,000 rows, 2 unsteady seeds against a baseline": World(
        2000, 2, shift=1, seed_spread=0.3, deterministic=1
    ),
    "2,000 rows, 5 unsteady seeds against a baseline": World(
        2000, 5, shift=1, seed_spread=0.3, deterministic=1
    ),
}
GAINS = {
    "73 rows, 3 seeds, misplaced": World(73, 3, models=1, shift=2),
    "73 rows, 3 seeds, well placed": World(73, 3, models=1, shift=-0.3),
    "500 rows, 3 seeds, misplaced": World(500, 3, models=1, shift=2),
    "500 rows, 3 seeds, well placed": World(500, 3, models=1, shift=-0.3),
    "2,000 rows, 3 unsteady seeds, misplaced": World(2000, 3, models=1, shift=2, seed_spread=0.4),
}


def comparison(studies, draws):
    print("Studies that name a winner among equal models: offdomain | a t-test over seeds alone")
    for name, world in NULLS.items():
        random, ours, naive = np.random.default_rng(0), 0, 0
        testable = world.models == 2 and not world.deterministic
        for _ in range(studies):
            found = measured(world.scenario(random), random, draws, with_gain=False)
            ours += (comparisons_table([found], {})["verdict"] != CANNOT_TELL).any()
            if testable:
                naive += (
                    stats.ttest_ind(*(found.values(m, "macro_f1")[:, 0] for m in found.statistics)).pvalue
                    < 0.05
                )
        print(f"{name:50}{share(ours, studies):24}{share(naive, studies) if testable else ''}", flush=True)


def gain(studies, draws):
    print("Studies whose 95% interval holds the true gain")
    for name, world in GAINS.items():
        random = np.random.default_rng(0)
        truth, held = world.true_gain(random), 0
        for _ in range(studies):
            interval = (
                measured(world.scenario(random), random, draws, with_gain=True)
                .estimate("model 0", "gain")
                .interval()
            )
            held += interval.low <= truth <= interval.high
        print(f"{name:42}true gain {truth:6.3f}  {share(held, studies)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["comparison", "gain"])
    parser.add_argument("--studies", type=int)
    parser.add_argument("--draws", type=int, default=DRAWS, help="bootstrap draws in each study")
    parser.add_argument("--only", default="", help="run the settings whose name holds this text")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Precision loss")  # The t-test, on seeds that tie.
    NULLS, GAINS = (
        {name: w for name, w in worlds.items() if options.only in name} for worlds in (NULLS, GAINS)
    )
    if options.what == "comparison":
        comparison(options.studies or 1000, options.draws)
    else:
        gain(options.studies or 200, options.draws)
