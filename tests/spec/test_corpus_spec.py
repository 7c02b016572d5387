from pathlib import Path

import pytest
from pydantic import ValidationError

from offdomain.spec.corpus import CorpusSpec


def test_values_from_python_are_taken_as_typed():
    spec = CorpusSpec(path={"train": {"positive": Path("a.csv")}, "test": None}, positive=True, drop=[2])
    assert (spec.path, spec.positive, spec.drop) == ({"train": {"positive": ("a.csv",)}}, ("true",), ("2",))
    assert CorpusSpec(**spec.model_dump(mode="json")) == spec


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"path": {"valid": "a.csv"}}, 'Did you mean "validation"'),
        ({"path": {"train": "a.csv", "positive": "b.csv"}}, "side by side"),
        ({"path": {"train": {"test": "a.csv"}}}, "cannot be a key here"),
        ({"path": {"text": "a.txt"}}, "one under label:"),
        ({"path": {"positive": None}}, "names no file"),
        ({"path": [["a.csv"]]}, "expected a file"),
        ({"path": "a.csv", "hub": "a/b@0123abc"}, "both path: and hub:"),
        ({"hub": "a/b"}, "not pinned"),
        ({"hub": "a/b@main"}, "not pinned"),
        ({"encoding": "ansi-ish"}, "not a text encoding"),
        ({"encoding": "base64"}, "not a text encoding"),
        ({"positive": ["fake", " "]}, "empty value"),
    ],
)
def test_a_bad_entry_is_refused_with_the_reason(keys, reason):
    with pytest.raises(ValidationError, match=reason):
        CorpusSpec(**keys)
