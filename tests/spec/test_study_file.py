import pytest

from offdomain import OffdomainError
from offdomain.spec.load import load_spec

CORPORA = """\
corpora:
  politics: {path: politics.csv, text: [title, body], label: verdict, positive: [FAKE]}
  health: {path: {positive: fake.csv, negative: true.csv}, text: text}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "study.yaml").write_bytes(text.encode(encoding))
        return load_spec(tmp_path / "study.yaml")

    return load


def refusal(load, text):
    with pytest.raises(OffdomainError) as caught:
        load(CORPORA + text)
    return str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "models: [{name: roberta-base, learning_rate: 1e-5}]",
        "models:\n  - roberta-base: {epochs: 10}",
        "models:\n  roberta-base: {epochs: 10}",
        "budget:\n  roberta-base: {learning_rate: 1e-5}",
        "budget:\n  learning_rate: {roberta-base: 1e-5}",
        "ablations:\n  a: {models: [{name: roberta-base, epochs: 9}], text: raw}",
    ],
)
def test_a_per_model_setting_is_refused_with_the_rule(load, text):
    message = refusal(load, text)
    assert "per-model" in message
    assert "Every model trains under the one `budget:`" in message


@pytest.mark.parametrize(
    "text",
    [
        "budget: {learning_rate: [1e-5, 2e-5]}",
        "budget: [{learning_rate: 1e-5}, {learning_rate: 2e-5}]",
        "ablations:\n  a: {budget: {learning_rate: [1e-5, 2e-5]}}",
    ],
)
def test_a_list_of_learning_rates_is_refused_as_a_search(load, text):
    assert "is a search. Every model trains under the one" in refusal(load, text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seed: [1]", 'line 4: unknown key "seed". Did you mean "seeds"?'),
        (
            "budget:\n  epochs: 1\n  learning_rte: 1",
            'line 6: budget: unknown key "learning_rte". Did you mean',
        ),
        ("  third: {path: a.csv, lable: x}", 'corpora.third: unknown key "lable". Did you mean "label"?'),
        ("epochs: 3", '"epochs" belongs under `budget:`'),
        ("train: {politcs: [health]}", 'Did you mean "politics"?'),
        ("train: {politics: [helth]}", 'Did you mean "health"?'),
        ("train: [politics]", "write each source with its targets"),
        ("train: {politics+health: [], health + politics: []}", "is listed 2 times"),
        ("train: {politics+politics: []}", "is listed 2 times"),
        ("seeds: [1, 1]", '"1" is listed 2 times'),
        ("seeds: []", "at least 1 item"),
        ("seeds: [1]\nseeds: [2]", 'line 5: while constructing a mapping, found duplicate key "seeds"'),
        ("splits: [70, 15, 15]", "sum to 1"),
        ("splits: [0.8, 0, 0.2]", "above 0"),
        ("budget: {epochs: 2.5}", "budget.epochs: Input should be a valid integer"),
        ("budget: {learning_rate: nan}", "finite"),
        ("budget:\n\tepochs: 2", "Indent with spaces"),
        ("budget: 3", "expected `key: value` settings"),
        ("ablations: {base: {text: raw}}", "is taken by the study itself"),
        ("ablations: {a: {seeds: [42]}}", "changes nothing"),
        ("ablations: {a: {seeds: [7], text: raw}}", '"7" is not declared under `seeds:`'),
        ("  a+b: {path: a.csv}", '"a+b" cannot be a name'),
        ("  Politics: {path: a.csv}", '"politics" is listed 2 times'),
        ("classes: {positive: x, negative: x}", "listed 2 times"),
        ("version: 2", "less than or equal to 1"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, expected):
    assert expected in refusal(load, text)


def test_scalars_mean_what_was_typed(load):
    spec = load(
        "corpora:\n  2016: {path: a.csv, text: t, label: no, positive: [false, 007], negative: 1.0}\n"
        "budget: {learning_rate: 2e-5, class_weights: no}\nseeds: 7\nsample:\n"
    )
    corpus = spec.corpora["2016"]
    assert (corpus.label, corpus.positive, corpus.negative) == ("no", ("false", "007"), ("1.0",))
    assert (spec.budget.learning_rate, spec.budget.class_weights) == (2e-5, False)
    assert (spec.seeds, spec.sample) == ((7,), None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_study(load, encoding):
    assert load(CORPORA.replace("\n", "\r\n"), encoding) == load(CORPORA)


@pytest.mark.parametrize("text", ["", "- a\n", "just words"])
def test_a_file_without_settings_says_what_is_needed(load, text):
    with pytest.raises(OffdomainError, match="needs at least `corpora:`"):
        load(text)


def test_by_default_each_two_class_corpus_meets_every_other(load):
    assert load(CORPORA).directions(["politics"]) == {"politics": ("politics", "health")}


def test_a_pooled_source_is_scored_on_itself_and_on_each_member(load):
    spec = load(CORPORA + "train:\n  politics + health:\n")
    assert spec.directions([]) == {"politics+health": ("politics+health", "politics", "health")}


def test_an_ablation_patches_only_what_it_names(load):
    spec = load(CORPORA + "budget: {epochs: 5, max_tokens: 64}\nablations: {a: {budget: {max_tokens: 128}}}")
    patched = spec.budget.patched(spec.ablations["a"].budget)
    assert (patched.epochs, patched.max_tokens) == (5, 128)
