"""The table of ablations, each paired with the base by seed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offdomain.analysis.metrics import Array
from offdomain.analysis.rank_tests import wilcoxon
from offdomain.results.bootstrap import Chosen, Measured, shared_seeds
from offdomain.results.comparisons import judged
from offdomain.results.scenarios import CELL, Record, Scenario
from offdomain.results.transfer import mean_and_sd
from offdomain.spec.schema import BASE

TOGETHER = "(together)"
"""The `model` of the row that averages the leading models."""
CALLS = ["predicted_positive_share", "precision_positive", "recall_positive"]


def ablations_table(measured: Sequence[Measured], scores: pd.DataFrame) -> pd.DataFrame:
    """Ablation less base on the seeds that both have: for each model, then for the leading ones together."""
    by_key = {m.scenario.key: m for m in measured}
    calls = dict(
        zip(scores[[*CELL, "seed"]].itertuples(index=False, name=None), scores[CALLS].to_numpy(), strict=True)
    )
    records = []
    for changed in measured:
        scenario = changed.scenario
        base = by_key.get((scenario.source, scenario.target, BASE))
        if scenario.ablation == BASE or not base:
            continue
        paired = shared_seeds(scenario, base.scenario)
        sets = {model: {model: seeds} for model, seeds in paired.items()}
        if len(together := scenario.leading(paired)) > 1:
            sets[TOGETHER] = {model: paired[model] for model in together}
        for name, chosen in sets.items():
            shifts = _mean_calls(calls, scenario, chosen) - _mean_calls(calls, base.scenario, chosen)
            records.append(
                {"ablation": scenario.ablation}
                | scenario.record(model=name, n=len(scenario.labels), base_n=len(base.scenario.labels))
                | _effect(changed, base, chosen)
                | {f"{column}_change": shift for column, shift in zip(CALLS, shifts, strict=True)}
            )
    return pd.DataFrame(records)


def _effect(changed: Measured, base: Measured, chosen: Chosen) -> Record:
    before, after = (
        [side.values(m, "macro_f1", s)[:, 0] for m, s in chosen.items()] for side in (base, changed)
    )
    differences = [ablated - plain for plain, ablated in zip(before, after, strict=True)]
    interval = (changed.mean(chosen, "macro_f1") - base.mean(chosen, "macro_f1")).cautious_interval()
    found: Record = {"pairs": sum(map(len, differences))}
    for name, lines in (("base_macro_f1", before), ("macro_f1", after)):
        # Over several models there is one mean, and no deviation over seeds to show.
        found |= mean_and_sd(
            name, lines[0] if len(lines) == 1 else np.mean([[x.mean() for x in lines]], axis=1)
        )
    return found | {
        **judged(interval, "higher", "lower"),
        "resampled": changed.scenario.resampled(chosen),
        "p": wilcoxon(np.concatenate(differences)),
    }


def _mean_calls(calls: dict[tuple[object, ...], Array], scenario: Scenario, chosen: Chosen) -> Array:
    source, target, ablation = scenario.key
    by_model = [
        np.mean([calls[source, target, model, ablation, seed] for seed in seeds], axis=0)
        for model, seeds in chosen.items()
    ]
    return np.asarray(np.mean(by_model, axis=0))
