import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from offdomain.analysis.proportions import wilson
from offdomain.results.analyse import analyse
from offdomain.results.evidence import Evidence

N = 200
IDS = [f"wire:{number:03}" for number in range(N)]
ROWS = pd.DataFrame(
    {"id": IDS, "corpus": "wire", "split": "test", "label": 0, "text": IDS, "group": ""}
    | {"by": ["sport"] * 50 + ["trade"] * 150}
)


def calling_fake(errors, ablation="base", seed=1):
    """Real rows, of which the first `errors` are called fake, the very first most confidently."""
    names = {"source": "news", "target": "wire", "model": "m", "ablation": ablation, "seed": seed}
    return pd.DataFrame(names | {"id": IDS, "label": 0, "logit": (errors - 0.5 - np.arange(N)) / 10})


def tables_of(*fits, **more):
    return analyse(Evidence(pd.concat(fits), **more)).tables


@pytest.mark.parametrize(("errors", "n"), [(0, 10), (3, 10), (10, 10), (27, 543)])
def test_wilson_agrees_with_scipy(errors, n):
    assert wilson(errors / n, n)[1:] == pytest.approx(binomtest(errors, n).proportion_ci(method="wilson"))


def test_no_errors_is_not_certainty():
    (row,) = tables_of(calling_fake(0))["one_class"].itertuples()
    assert (row.error_rate, row.true_class) == (0, "negative")
    assert row.error_rate_high == pytest.approx(wilson(0, N).high)


def test_seeds_that_disagree_widen_the_interval():
    (row,) = tables_of(calling_fake(20), calling_fake(60, seed=2), calling_fake(100, seed=3))[
        "one_class"
    ].itertuples()
    assert row.error_rate == pytest.approx(0.3)
    assert row.error_rate_low < 0.1 < wilson(0.3, N).low


def test_errors_are_broken_down_by_the_metadata_column_and_the_surest_are_listed():
    tables = tables_of(calling_fake(65), rows=ROWS)
    parts = tables["errors_by_category"][["category", "n", "error_rate"]].to_numpy().tolist()
    assert parts == [["trade", 150, 0.1], ["sport", 50, 1.0]]
    assert tables["confident_errors"]["text"].tolist() == IDS[:5]


def test_two_crossed_changes_get_effects_that_sum_to_the_whole():
    changes = {
        "raw": {"text": "raw"},
        "long": {"max_tokens": 256},
        "both": {"text": "raw", "max_tokens": 256},
    }
    fits = [calling_fake(n, name) for name, n in {"base": 10, "raw": 110, "long": 20, "both": 140}.items()]
    tables = tables_of(*fits, changes=changes)
    effects = tables["crossed_ablations"].set_index("change")
    assert effects["difference"].to_dict() == pytest.approx(
        {"raw": (100 + 120) / 2 / N, "long": (10 + 30) / 2 / N}
    )
    assert effects["share"].sum() == pytest.approx(1)
    raw = tables["one_class"].set_index("ablation").loc["raw"]
    assert (raw["difference"], raw["verdict"]) == (pytest.approx(0.5), "higher")
