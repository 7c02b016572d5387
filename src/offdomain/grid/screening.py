"""What the opinion filter did."""

import pandas as pd

from offdomain.analysis.metrics import macro_f1
from offdomain.grid.collect import target_logits
from offdomain.grid.plan import Fit
from offdomain.grid.store import Store


def describe_screening(judge: Fit, store: Store) -> pd.DataFrame:
    """A row per set of training rows: how much was called opinion, beside the filter's own test score."""
    weights = store.finished(judge.key).weights
    (test,) = target_logits(judge, judge.targets, store)
    records = []
    for rows in judge.screened:
        opinion, labels = store.scoring(judge.scoring_key(weights, rows)) > 0, rows.rows["label"].to_numpy()
        records.append(
            {
                "source": rows.name.partition("/")[0],
                "training_rows": len(rows),
                "dropped": int(opinion.sum()),
                "dropped_of_positive": opinion[labels == 1].mean(),
                "dropped_of_negative": opinion[labels == 0].mean(),
                "filter": judge.model.name,
                "filter_macro_f1": macro_f1(test["label"], test["logit"] > 0),
                "filter_test_rows": len(test),
            }
        )
    return pd.DataFrame(records)
