"""Each probe against the same work written plainly with transformers and Captum, on one core.

    python benchmarks/probe_speed.py [MODEL]

Needs OFFDOMAIN_DATA. Trains one small fit on ISOT and probes it on ISOT and BBC. Times are CPU seconds. Each
probe starts with an empty store; its time includes loading the weights, the store and its statistics, while
the plain version, which is handed the same texts, has none of these.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch
from captum.attr import LayerIntegratedGradients
from threadpoolctl import threadpool_limits
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from offdomain import Study
from offdomain.files import remove
from offdomain.grid.job import stage_rows
from offdomain.grid.work import make_plan
from offdomain.probes.preprocessing import STEPS
from offdomain.probes.survey import Survey
from offdomain.probes.task import answer_file, question_file
from offdomain.spec.probes import Probes
from offdomain.stages.planning import lay_out_grid

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 8
ASKED = {
    "counterfactuals": {"rows": 16, "mined": 1},
    "chunking": {"rows": 16},
    "representations": {"rows": 20},
    "attribution": {"rows": 1},
    "preprocessing": {"rows": 16},
}


class Plain:
    def __init__(self, folder):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForSequenceClassification.from_pretrained(folder).eval()

    @torch.inference_mode()
    def forward(self, texts, model=None, **options):
        encoded = self.tokenizer(list(texts), truncation=True, **options)["input_ids"]
        ordered = sorted(encoded, key=len)
        for at in range(0, len(ordered), BATCH):
            batch = self.tokenizer.pad({"input_ids": ordered[at : at + BATCH]}, return_tensors="pt")
            (model or self.model)(**batch)

    def counterfactuals(self, rows, options, found):
        # The untouched texts are left out, as they could be scored once for all cues.
        self.forward(
            f"{words} {text}" for words in (options["cue"], found["control_text"][0]) for text in rows["text"]
        )

    def chunking(self, rows, options, found):
        self.forward(rows["text"], return_overflowing_tokens=True)

    def representations(self, rows, options, found):
        self.forward(rows["text"], self.model.base_model)

    def preprocessing(self, rows, options, found):
        texts = rows["raw_text"].tolist()
        for step in STEPS.values():
            texts = [step(text) for text in texts]
            self.forward(texts)

    def attribution(self, rows, options, found):
        ids = self.tokenizer(rows["text"].item(), truncation=True, return_tensors="pt")["input_ids"]
        method = LayerIntegratedGradients(
            lambda given: self.model(given).logits.diff()[:, 0], self.model.get_input_embeddings()
        )
        baseline = torch.full_like(ids, self.tokenizer.pad_token_id)
        method.attribute(ids, baseline, n_steps=int(found["steps"][0]), internal_batch_size=BATCH)


def trained_study(folder, model):
    data = Path(os.environ["OFFDOMAIN_DATA"])
    for file in ("True.csv", "Fake.csv"):
        (folder / "isot").mkdir(exist_ok=True)
        pd.read_csv(data / "isot" / file).head(130).to_csv(folder / "isot" / file, index=False)
    bbc = pd.read_json(next((data / "bbc").glob("*.jsonl")), lines=True).sample(100, random_state=0)
    bbc.to_json(folder / "bbc.jsonl", orient="records", lines=True)
    settings = {
        "corpora": {
            "isot": {"preset": "isot", "path": "isot"},
            "bbc": {"preset": "bbc", "path": "bbc.jsonl"},
        },
        "models": [model],
        "seeds": [1],
        "budget": {"learning_rate": 1e-4, "epochs": 1, "batch_size": 8},
    }
    project = Study(folder, settings)._project
    grid = lay_out_grid(project)
    (fit,) = grid.fits
    stage_rows([fit.training, fit.validation, *fit.scored_rows], project.store)
    make_plan(grid.fits, project.store).jobs[0].run(project.store, 1, lambda share: None)
    return grid, project.store


def timed(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def measure(name, grid, store, plain):
    probes, tasks = Probes.model_validate({name: ASKED[name]}), []

    def ours():
        survey = Survey(probes, grid.fits, grid.rows.rows, store)
        tasks.extend(survey.tasks)
        for task in survey.tasks:
            task.run(store, 1, lambda share: None)
        survey.results()

    remove(store.folder / "probes")
    first, again = timed(ours), timed(ours)
    (task,) = tasks
    work = [
        (pd.read_parquet(question_file(store, s.key)), s.options, pd.read_parquet(answer_file(store, s.key)))
        for s in task.steps
    ]
    theirs = timed(lambda: [getattr(plain, name)(*question) for question in work])
    rows = sum(len(asked) for asked, _, _ in work)
    print(f"{name:16} {rows:5} {first:8.2f} {again:8.2f} {theirs:8.2f} {theirs / first:6.2f}x", flush=True)


def main():
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as home, threadpool_limits(1):
        grid, store = trained_study(Path(home), sys.argv[1] if len(sys.argv) > 1 else MODEL)
        plain = Plain(store.weights(grid.fits[0].key))
        print(f"{'probe':16} {'rows':>5} {'first':>8} {'again':>8} {'plain':>8} {'ratio':>7}")
        for name in ASKED:
            measure(name, grid, store, plain)


if __name__ == "__main__":
    main()
