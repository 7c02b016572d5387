from collections import Counter

import pytest
from studies import ROOT

from offdomain.corpora.presets import PRESETS
from offdomain.models.families import BASELINES
from offdomain.spec.load import load_spec
from offdomain.spec.schema import BASE

PROJECTS = ROOT / "projects"
FITS = {
    "decision-rule": {BASE: 80, "unweighted": 20, "matched_size": 20, "tokens_256": 6, "tokens_512": 6},
    "pooled-training": {BASE: 9, "raw": 3},
    "reuters-shortcut": {BASE: 6, "raw": 6, "short": 6, "raw_short": 6},
    "opinion-filter": {BASE: 42, "two_step": 42, "random_drop": 42},
    "length-confound": {BASE: 18, "first_50_words": 3, "length_matched": 3, "smaller_isot": 3},
}


@pytest.mark.parametrize("file", sorted(PROJECTS.glob("*/study.yaml")), ids=lambda file: file.parent.name)
def test_a_study_names_known_presets_and_models_and_says_where_its_rows_are(file):
    spec = load_spec(file)
    for corpus in spec.corpora.values():
        preset = PRESETS[corpus.preset].spec if corpus.preset else corpus
        assert corpus.path or corpus.hub or preset.hub
    assert all(model in BASELINES or "/" in model for model in spec.models)


@pytest.mark.parametrize("name", FITS)
def test_a_papers_study_plans_the_fits_that_its_readme_states(name):
    spec = load_spec(PROJECTS / name / "study.yaml")
    fits = Counter({BASE: len(spec.train) * len(spec.models) * len(spec.seeds)})
    for title, one in spec.all_ablations.items():
        fits[title] = (
            len(one.sources or spec.train) * len(one.models or spec.models) * len(one.seeds or spec.seeds)
        )
    assert fits == FITS[name]
    assert f"plans {fits.total()} fits" in (PROJECTS / name / "README.md").read_text(encoding="utf-8")
    paths = [path for corpus in spec.corpora.values() for path in corpus.path or ()]
    assert all(path.startswith("$OFFDOMAIN_DATA/") for path in paths)
