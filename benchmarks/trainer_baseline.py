"""What a careful user writes with Hugging Face's Trainer: the baseline of every speed figure.

Texts are tokenised once, batches are padded to their longest text, AdamW is fused, and the epoch with the
best validation Macro-F1 is kept. The loss, schedule and clipping are offdomain's.

    baseline = Baseline("sentence-transformers/all-MiniLM-L6-v2", settings)
    train, validation, test = (baseline.tokenise(part) for part in (train, validation, test))
    for seed in seeds:
        logits = baseline.logits(baseline.fit(seed, train, validation, folder / str(seed)), test)
"""

import numpy as np
import torch
import transformers
from sklearn.metrics import f1_score
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    EarlyStoppingCallback,
    PrinterCallback,
    Trainer,
    TrainingArguments,
)

from offdomain.models.protocol import class_weights


class Baseline:
    """`padding` is `dynamic`, `full` (to max_tokens) or `grouped` (dynamic, batches of like length)."""

    def __init__(self, model, settings, padding="dynamic"):
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.model, self.settings, self.padding = str(model), settings, padding
        self.tokenizer = AutoTokenizer.from_pretrained(self.model)

    def tokenise(self, examples):
        """The rows of an `Examples`, as Trainer takes them."""
        encoded = self.tokenizer(
            list(examples.texts),
            truncation=True,
            max_length=self.settings.max_tokens,
            padding="max_length" if self.padding == "full" else False,
        )
        columns = {**encoded, "labels": examples.labels.tolist()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def trainer(self, seed, train, validation, folder):
        settings = self.settings
        transformers.set_seed(seed)
        network = AutoModelForSequenceClassification.from_pretrained(
            self.model, num_labels=2, dtype=torch.float32
        )
        weights = torch.tensor(class_weights(np.array([row["labels"] for row in train]), settings)).float()

        def weighted_loss(outputs, labels, num_items_in_batch=None):
            scores = outputs.logits.float()
            on_device = weights.to(scores.device, non_blocking=True)
            return torch.nn.functional.cross_entropy(scores, labels, on_device, reduction="none").mean()

        arguments = TrainingArguments(
            output_dir=str(folder),
            seed=seed,
            learning_rate=settings.learning_rate,
            num_train_epochs=settings.epochs,
            per_device_train_batch_size=settings.batch_size,
            per_device_eval_batch_size=settings.batch_size,
            warmup_steps=settings.warmup,
            weight_decay=settings.weight_decay,
            optim="adamw_torch_fused",
            bf16=settings.precision == "bfloat16",
            fp16=settings.precision == "float16",
            train_sampling_strategy="group_by_length" if self.padding == "grouped" else "random",
            eval_strategy="epoch",
            save_strategy="best",
            save_only_model=True,
            save_total_limit=1,
            load_best_model_at_end=True,
            metric_for_best_model="macro_f1",
            logging_strategy="no",
            logging_nan_inf_filter=False,
            report_to="none",
            disable_tqdm=True,
            use_cpu=not torch.cuda.is_available(),
            dataloader_pin_memory=torch.cuda.is_available(),
        )
        trainer = Trainer(
            network,
            arguments,
            data_collator=DataCollatorWithPadding(self.tokenizer),
            train_dataset=train,
            eval_dataset=validation,
            processing_class=self.tokenizer,
            compute_loss_func=weighted_loss,
            compute_metrics=_macro_f1,
            callbacks=[EarlyStoppingCallback(settings.patience)],
        )
        trainer.remove_callback(PrinterCallback)
        return trainer

    def fit(self, seed, train, validation, folder):
        """A Trainer that holds the best epoch's weights, which are also saved under `folder`."""
        trainer = self.trainer(seed, train, validation, folder)
        trainer.train()
        return trainer

    def logits(self, trainer, rows):
        """Log-odds of the positive class, in the order of `rows`."""
        order = np.arange(len(rows))
        if self.padding == "grouped":
            order = np.argsort([len(row["input_ids"]) for row in rows], kind="stable")
        # Trainer's own grouping would return the predictions in an order that it does not reveal.
        trainer.args.train_sampling_strategy = "random"
        scores = trainer.predict([rows[place] for place in order]).predictions.astype(np.float64)
        return (scores[:, 1] - scores[:, 0])[np.argsort(order)]


def _macro_f1(prediction):
    return {"macro_f1": f1_score(prediction.label_ids, prediction.predictions.argmax(1), average="macro")}
