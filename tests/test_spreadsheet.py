import csv

import pandas as pd
import pytest

from offdomain.spreadsheet import write_csv


def written(frame, folder):
    write_csv(frame, folder / "table.csv")
    with (folder / "table.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx", "＝1"])
def test_formulas_stay_text_in_cells_and_headers(tmp_path, text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert written(frame, tmp_path) == [[f"'{text}"], [f"'{text}"]]
    assert frame.iloc[0, 0] == text


def test_numbers_and_plain_text_are_untouched(tmp_path):
    frame = pd.DataFrame(
        {"x": [-0.25, None], "n": [-3, 4], "typed": ["-1e-5", "007"], "text": ["a\rb = c", "خبر"]}
    ).assign(mixed=pd.Series([-1, None], dtype=object))
    assert written(frame, tmp_path)[1:] == [
        ["-0.25", "-3", "-1e-5", "a\rb = c", "-1"],
        ["", "4", "007", "خبر", ""],
    ]


def test_repeated_column_names_are_kept(tmp_path):
    frame = pd.DataFrame([["=a", "b"]], columns=["text", "text"], index=[7])
    assert written(frame, tmp_path) == [["text", "text"], ["'=a", "b"]]
