"""The metrics of scores.csv as an `evaluate.Metric`, for other people's training loops. It needs no network.

metric = Scores()
Trainer(..., compute_metrics=lambda p: metric.compute(predictions=p.predictions, references=p.label_ids))
"""

from typing import Any

import datasets
import evaluate
import numpy as np

from offdomain.analysis.metrics import Array
from offdomain.analysis.scores import CERTAIN, look_like_probabilities, score, span_probabilities
from offdomain.errors import OffdomainError

INPUTS = """
predictions: for each row, the log-odds of the positive class, or the logits of (negative, positive),
    or a verdict of 0 or 1, which leaves the metrics of ranking and calibration NaN.
references: 1 for the positive class and 0 for the other.
"""


class Scores(evaluate.Metric):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"keep_in_memory": True, **options})

    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("float64")
        return evaluate.MetricInfo(
            description="Decision, ranking and calibration metrics of a two-class model.",
            citation="",
            inputs_description=INPUTS,
            # Labels are floats too, or a wrong one of 0.5 would be cut to 0 unseen.
            features=[
                datasets.Features({"predictions": shape, "references": number})
                for shape in (datasets.List(number), number)
            ],
        )

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        given = np.array(list(predictions), dtype=float).reshape(len(predictions), -1)
        if given.shape[1] > 2:
            raise OffdomainError(
                f"Predictions have {given.shape[1]} columns. Give one or two logits per row."
            )
        logits = given[:, 1] - given[:, 0] if given.shape[1] == 2 else given[:, 0]
        if given.shape[1] == 1 and np.isin(logits, (0, 1)).all():
            logits = np.where(logits, CERTAIN, -CERTAIN)
        elif _are_probabilities(given):
            raise OffdomainError(
                "Predictions look like probabilities. Give logits, before softmax or sigmoid. If they "
                "are log-odds, give each as the pair (0, log-odds)."
            )
        try:
            return score(list(references), logits)
        except ValueError as error:
            raise OffdomainError(str(error)) from error


def _are_probabilities(given: Array) -> bool:
    if given.shape[1] == 1:
        return look_like_probabilities(given) or span_probabilities(given)
    # Early in training both logits may well stay within 0 and 1, which must not stop the loop.
    softmax = given.min() >= 0 and np.allclose(given.sum(axis=1), 1, atol=0.005)
    return bool(softmax or all(map(span_probabilities, given.T)))
