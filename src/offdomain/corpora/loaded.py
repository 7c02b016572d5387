"""Corpora that the hub or the caller's own code has loaded: a DataFrame, a Dataset, or one per split."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from offdomain.corpora.header import Wanted, name_columns
from offdomain.corpora.labels import folded_set
from offdomain.errors import OffdomainError
from offdomain.spec.corpus import CorpusSpec


def load_from_hub(hub: str, subset: str | None) -> Any:
    import datasets
    from huggingface_hub import snapshot_download

    name, _, revision = hub.partition("@")
    try:
        # Given the name, load_dataset ignores the revision offline, or if a local folder has that name.
        return datasets.load_dataset(snapshot_download(name, repo_type="dataset", revision=revision), subset)
    # The hub client, the file systems and the builders share no base class for their errors.
    except Exception as error:
        raise OffdomainError(
            f"The hub data set {hub} could not be loaded: {str(error).rstrip('.')}. Check its id, commit and "
            "subset:, or download its files and name them under path:."
        ) from error


def by_split(data: Any) -> dict[str, Any]:
    """A data set with a single split, which the hub calls train, has no official splits."""
    if not isinstance(data, Mapping):
        return {"": data}
    return {str(split) if len(data) > 1 else "": table for split, table in data.items()}


def read_loaded(where: str, data: Any, wanted: Wanted, spec: CorpusSpec) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        names = name_columns(where, [str(name) for name in data.columns], wanted)
        frame = data.iloc[:, list(names)].set_axis(list(names.values()), axis="columns")
    else:
        frame = _read_dataset(where, data, wanted, spec)
    return frame.set_axis(pd.RangeIndex(len(frame), name="position"))


def _read_dataset(where: str, data: Any, wanted: Wanted, spec: CorpusSpec) -> pd.DataFrame:
    import datasets

    if not isinstance(data, datasets.Dataset):
        raise OffdomainError(
            f"{where} is of type {type(data).__name__}. Give a DataFrame, a datasets.Dataset, or a mapping "
            "from train, validation and test to either."
        )
    found = data.column_names
    names = {found[place]: name for place, name in name_columns(where, found, wanted).items()}
    # Selecting first leaves images undecoded.
    table = data.select_columns(list(names)).with_format("arrow")[:]
    frame = table.to_pandas(integer_object_nulls=True)
    declared = folded_set(spec.positive) | folded_set(spec.negative)
    for column, name in names.items():
        feature = data.features[column]
        if isinstance(feature, datasets.ClassLabel):
            by_number = name == spec.label and declared and declared.isdisjoint(folded_set(feature.names))
            spelt = map(str, range(feature.num_classes)) if by_number else feature.names
            frame[column] = frame[column].map(dict(enumerate(spelt)))  # -1, a hidden label, becomes blank.
    return frame.rename(columns=names)
