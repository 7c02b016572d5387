import numpy as np
import pandas as pd
import pytest
from generated_predictions import cell, joined
from scipy.special import expit, logit

from offdomain.errors import OffdomainError
from offdomain.results.analyse import analyse
from offdomain.results.predictions_file import read_predictions

HEADER = "source,target,model,seed,id,label,probability"
ROWS = ["a,b,m,1,007,1,0.9", "a,b,m,1,7,0,0.2", "a,b,m,2,007,1,0.6", "a,b,m,2,7,0,0.4"]


@pytest.fixture
def read(tmp_path):
    def from_lines(*lines):
        (tmp_path / "p.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read_predictions(tmp_path / "p.csv")

    return from_lines


def test_every_format_and_either_column_give_the_same_results(tmp_path):
    frame = joined(cell("a", "a", n=30), cell("a", "b", n=30, shift=2)).assign(id=[*range(30)] * 2)
    frame.to_parquet(tmp_path / "p.parquet")
    other = frame.assign(probability=expit(frame["logit"])).drop(columns=["logit", "ablation"])[::-1]
    other.to_csv(tmp_path / "p.csv", index=False)
    other.to_json(tmp_path / "p.jsonl", orient="records", lines=True, double_precision=15)
    first, *rest = (
        analyse(read_predictions(tmp_path / f"p.{kind}")).tables for kind in ("parquet", "csv", "jsonl")
    )
    for tables in rest:
        for name in ("scores", "thresholds"):
            pd.testing.assert_frame_equal(tables[name], first[name])


def test_a_file_as_a_spreadsheet_saves_it(read):
    found = read(
        "Source;Target;Model;ID;Label;Probability ", "a;b;NA ;007;1,0;0,9", "a;b;NA;7; 0;20 %"
    ).predictions
    assert found["logit"].tolist() == pytest.approx(logit([0.9, 0.2]))
    assert found[["model", "ablation", "seed", "id", "label"]].to_numpy().tolist() == [
        ["NA", "base", 0, "007", 1],
        ["NA", "base", 0, "7", 0],
    ]


def test_names_that_look_alike_are_one_name(read):
    lines = ["a + b,caf\u00e9,my m,1,1,1,0.9", "a+b,cafe\u0301,my\u00a0m,1,2,0,0.6"]
    evidence = read(HEADER, *lines)
    assert (
        evidence.predictions[["source", "target", "model"]].to_numpy().tolist()
        == [["a+b", "café", "my m"]] * 2
    )
    assert "my m never gives a probability under 0.5" in evidence.notes[0]


def test_probabilities_of_zero_and_one_keep_their_rank(read):
    chances = ["0", "1e-300", "1e-30", "0.5", "0.9999999999999999", "1"]
    evidence = read(HEADER, *(f"a,b,m,1,{row},{row % 2},{p}" for row, p in enumerate(chances)))
    logits = evidence.predictions["logit"]
    assert np.isfinite(logits).all() and (np.diff(logits) > 0).all()
    assert "2 probabilities are exactly 0 or 1" in evidence.notes[0]


def test_one_models_verdicts_may_stand_beside_anothers_logits(read):
    lines = ["a,b,llm,1,1,1,1,", "a,b,llm,1,2,0,0,", "a,b,m,1,1,1,,2", "a,b,m,1,2,0,,−1"]
    scores = analyse(read(f"{HEADER},logit", *lines)).tables["scores"]
    assert scores["macro_f1"].tolist() == [1, 1] and scores["auroc"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("a,b,m,2,7,true,0.4", r'line 5: label is "true"\. Write 1'),
        ("a,b,m,2,7,-1,0.4", r'line 5: label is "-1"'),
        ("a,b,m,2,7,1,0.4", r'line 5: label is "1"\. Id "7" of b has label "0" on line 3'),
        ("a,b,m,2,7,0,40", r'line 5: probability is "40"'),
        ("a,b,m,2,7,0,", "line 5: probability is empty"),
        ("a,b,m,2,7,0,NaN", 'line 5: probability is "NaN"'),
        ("a,b,m,2.5,7,0,0.4", 'line 5: seed is "2.5"'),
        ("a,B,m,2,7,0,0.4", r'line 5: target is "B"\. Elsewhere it is "b"'),
        ("a,A,m,2,7,0,0.4", r'line 5: target is "A"\. Elsewhere it is "a"'),
        ("a,b,,2,7,0,0.4", "line 5: model is empty"),
        ("a,b,m,1,7,0,0.4", r'line 5: id is "7"\. The same .* on line 3'),
        ("a,b,m,2,8,0,0.4", r"a → b, m with seed 1 lacks 1 of the 3 rows .*\(id 8\)"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(read, last, message):
    with pytest.raises(OffdomainError, match=message):
        read(HEADER, *ROWS[:3], last)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER], "no rows"),
        ([HEADER.replace("probability", "score"), *ROWS], 'no column "logit" or "probability"'),
        ([HEADER.replace("probability", "logit"), *ROWS], "look like probabilities"),
        ([f"{HEADER},logit", *(f"{row},-3" for row in ROWS)], "line 2: .* says otherwise"),
        ([f"{HEADER},ablation", *(f"{row},main" for row in ROWS)], 'No row has "base"'),
        ([f"{HEADER},group", *(f"{row},{n}" for n, row in enumerate(ROWS))], 'line 4: group is "2"'),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, lines, message):
    with pytest.raises(OffdomainError, match=message):
        read(*lines)


def test_typed_true_and_false_are_no_labels(tmp_path):
    cell("a", "a", n=4).astype({"label": bool}).to_parquet(tmp_path / "p.parquet")
    with pytest.raises(OffdomainError, match='row 1: label is "true"'):
        read_predictions(tmp_path / "p.parquet")


@pytest.mark.parametrize(("low", "high"), [(0.3, 0.99), (0.01, 0.74), (0.9, 0.99)])
def test_one_fits_probabilities_among_logits_are_refused_and_both_mends_work(tmp_path, low, high):
    frame, path = joined(cell("a", "a", n=30), cell("a", "b", n=30)), tmp_path / "p.parquet"
    away, scores = frame["target"] == "b", np.linspace(low, high, 30)
    frame.loc[away, "logit"] = scores
    frame.to_parquet(path)
    with pytest.raises(OffdomainError, match=r"m with seed 1 in a → b .* move them .* keep them"):
        read_predictions(path)
    frame.assign(probability=frame["logit"].where(away), logit=frame["logit"].mask(away)).to_parquet(path)
    assert read_predictions(path).predictions["logit"][away].tolist() == pytest.approx(logit(scores))
    frame.assign(probability=expit(frame["logit"])).to_parquet(path)
    assert read_predictions(path).predictions["logit"][away].tolist() == pytest.approx(scores)


@pytest.mark.parametrize("scores", [[0.1, 0.5, 0.9], [0.4] * 30])
def test_a_handful_of_rows_or_a_constant_is_no_sign_of_probabilities(tmp_path, scores):
    frame = joined(cell("a", "a", n=30), cell("a", "b", n=len(scores)).assign(logit=scores))
    frame.to_parquet(tmp_path / "p.parquet")
    assert read_predictions(tmp_path / "p.parquet").predictions["logit"][30:].tolist() == scores
