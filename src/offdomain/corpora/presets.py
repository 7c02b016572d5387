"""The catalogue of known corpora. A new preset is one more entry in PRESETS."""

from dataclasses import dataclass
from typing import Any

from offdomain.spec.corpus import CorpusSpec


@dataclass(frozen=True)
class Preset:
    spec: CorpusSpec
    layouts: tuple[Any, ...]
    """The forms of `path` that the corpus takes inside its folder. The first that is complete is read."""
    citation: str
    origin: str
    """Where to get the files."""

    @property
    def where_from(self) -> str:
        return f"The files of {self.citation} come from {self.origin}."


def _preset(citation: str, origin: str, *layouts: Any, **keys: Any) -> Preset:
    return Preset(CorpusSpec(**keys), layouts, citation, origin)


def _by_split(train: Any, validation: Any, test: Any) -> dict[str, Any]:
    return {"train": train, "validation": validation, "test": test}


def _fakenewsnet(*sites: str) -> Preset:
    layouts: list[Any] = [[f"{site}.jsonl*" for site in sites], list(sites)]
    if len(sites) == 1:
        layouts.append("*/*/news content.json")
    origin = "the crawler at github.com/KaiDMML/FakeNewsNet"
    return _preset(_SHU, origin, *layouts, text=["title", "text"], positive="fake", negative="real")


def _mmsoc(hub: str) -> Preset:
    citation = "Jin et al. 2024, MM-SOC"
    origin = f"huggingface.co/datasets/{hub.partition('@')[0]}"
    return _preset(citation, origin, "**/*.parquet", hub=hub, positive=1, negative=0, official_splits=False)


def _parallel(split: str) -> dict[str, str]:
    return {"text": f"{split}_text.txt", "label": f"{split}_labels.txt"}


_SHU = "Shu et al. 2020, FakeNewsNet"
_WANG = "Wang 2017, LIAR"
_AHMED = "Ahmed, Traore and Saad 2017, ISOT"
_HARRIS = "Harris et al. 2023, Ax-to-Grind Urdu"
_HUB_SPLITS = _by_split("**/train*.parquet", "**/validation*.parquet", "**/test*.parquet")
_LIAR_COLUMNS = (
    *("id", "label", "statement", "subject", "speaker", "job", "state", "party"),
    *("barely_true", "false", "half_true", "mostly_true", "pants_on_fire", "context"),
)

PRESETS = {
    "liar": _preset(
        _WANG,
        "github.com/thiagorainmaker77/liar_dataset",
        _by_split("train.tsv", "valid.tsv", "test.tsv"),
        columns=_LIAR_COLUMNS,
        text="statement",
        positive=["pants-fire", "false", "barely-true"],
        negative=["half-true", "mostly-true", "true"],
    ),
    # 0 to 5 are false, half-true, mostly-true, true, barely-true and pants-fire.
    "liar_hub": _preset(
        _WANG,
        "huggingface.co/datasets/ucsbnlp/liar",
        _HUB_SPLITS,
        text="statement",
        positive=[0, 4, 5],
        negative=[1, 2, 3],
    ),
    "politifact": _fakenewsnet("politifact"),
    "gossipcop": _fakenewsnet("gossipcop"),
    "fakenewsnet": _fakenewsnet("politifact", "gossipcop"),
    "fakenewsnet_official": _preset(
        _SHU,
        "github.com/KaiDMML/FakeNewsNet, in dataset/",
        {"positive": "*_fake.csv", "negative": "*_real.csv"},
        {"positive": "*_fake.csv"},
        text="title",
    ),
    "mmsoc_politifact": _mmsoc("Ahren09/MMSoc_PolitiFact@6228a621f5e2bedf8aa715bdb0bb35707e204a9f"),
    "mmsoc_gossipcop": _mmsoc("Ahren09/MMSoc_GossipCop@67a204e93e6bc058dab3a8bad118218707c923c5"),
    "isot": _preset(
        _AHMED,
        "onlineacademiccommunity.uvic.ca/isot/2022/11/27/fake-news-detection-datasets",
        {"positive": "Fake.csv", "negative": "True.csv"},
        text=["title", "text"],
    ),
    "isot_titles": _preset(
        _AHMED,
        "github.com/RohitP123/Fake-News-KO",
        {"positive": "ISOT_fake.csv", "negative": "ISOT_real.csv"},
        {"positive": "Fake.csv", "negative": "True.csv"},
        text="title",
    ),
    "gonzaloa_fake_news": _preset(
        "GonzaloA/fake_news on the Hugging Face hub",
        "huggingface.co/datasets/GonzaloA/fake_news",
        _HUB_SPLITS,
        text=["title", "text"],
        positive=0,
        negative=1,
    ),
    # Its documentation says that 0 is fake. Its rows, many of them ISOT's, show the opposite.
    "welfake": _preset(
        "Verma et al. 2021, WELFake",
        "huggingface.co/datasets/davanstrien/WELFake",
        "WELFake*.csv",
        "**/*.parquet",
        text=["title", "text"],
        positive=1,
        negative=0,
    ),
    "combined_corpus": _preset(
        "Khan et al. 2021, Combined Corpus",
        "github.com/JunaedYounusKhan51/FakeNewsDetection",
        "*.csv",
        {"train": "Train/*.csv", "test": "Test/*.csv"},
        text="Statement",
        positive=0,
        negative=1,
    ),
    "fact_opinion": _preset(
        "Blackledge and Atapour-Abarghouei 2021, Transforming Fake News",
        "github.com/CiaraBee/fake_news_classification",
        "fact_opinion_dataset.csv",
        text=["Headline", "Text"],
        positive="Opinion",
        negative="Fact",
        encoding="cp1252",
    ),
    "newssd_subjectivity": _preset(
        "Antici et al., NewsSD-ENG (CC BY 4.0)",
        "github.com/lt-nlp-lab-unibo/newssd-eng",
        _by_split("train.csv", "val.csv", "test.csv"),
        text="Sentence",
        positive="SUBJ",
        negative="OBJ",
    ),
    "bbc": _preset(
        "Greene and Cunningham 2006, BBC News",
        "mlg.ucd.ie/datasets/bbc.html (raw text files)",
        {"negative": "bbc.jsonl"},
        {"negative": "*/*.txt"},
    ),
    "constraint_covid": _preset(
        "Patwa et al. 2021, Fighting an Infodemic",
        "github.com/diptamath/covid_fake_news",
        _by_split("Constraint_Train.csv", "Constraint_Val.csv", "english_test_with_labels.csv"),
        text="tweet",
        positive="fake",
        negative="real",
    ),
    "perez_rosas": _preset(
        "Perez-Rosas et al. 2018, Automatic Detection of Fake News",
        "web.eecs.umich.edu/~mihalcea/downloads/fakeNewsDatasets.zip",
        ["celebrity.jsonl", "fakenewsamt.jsonl"],
        ["celebrityDataset", "fakeNewsDataset"],
        "*/*.txt",
        positive="fake",
        negative="legit",
        group="pair",
    ),
    "ax_to_grind": _preset(
        _HARRIS, "github.com/zainali93/DomainAdaptation", "new_dataset1.xlsx", positive=1, negative=0
    ),
    "ax_to_grind_official": _preset(
        _HARRIS, "its authors' release", "*.csv", text="News Items", positive="FAKE", negative="TRUE"
    ),
    "notri_fact": _preset(
        "Notri-Fact Urdu, as used in When Benchmarks Mislead",
        "its authors' release",
        "*.xlsx",
        text=["Headline", "News_Text"],
        positive="Unreal",
        negative="Real",
    ),
    "bend_the_truth": _preset(
        "Amjad et al. 2020, Bend the Truth",
        "github.com/MaazAmjad/Datasets-for-Urdu-news",
        "bend_the_truth.jsonl",
        {"train": "Train", "test": "Test"},
        positive="fake",
        negative="real",
        split="split",
    ),
    "tweeteval_irony": _preset(
        "SemEval-2018 Task 3; Barbieri et al. 2020, TweetEval",
        "github.com/cardiffnlp/tweeteval, in datasets/irony/",
        _by_split(_parallel("train"), _parallel("val"), _parallel("test")),
        subset="irony",
        positive=1,
        negative=0,
    ),
    "sarcasm_v2": _preset(
        "Oraby et al. 2016, Sarcasm Corpus V2",
        "github.com/soraby/sarcasm2",
        ["GEN-sarc-notsarc.csv", "HYP-sarc-notsarc.csv", "RQ-sarc-notsarc.csv"],
        label="class",
        positive="sarc",
        negative="notsarc",
    ),
}
