"""Attributions as the page shows them: leading words, and texts with their words highlighted."""

import pandas as pd
from markupsafe import Markup

from offdomain.report.figures import NEGATIVE, POSITIVE
from offdomain.report.page import Block, Details

WORDS_SHOWN = 8
EXAMPLES_SHOWN = 2
STRONGEST_SHADE = 0.65


def leading_words(sums: pd.DataFrame) -> pd.DataFrame:
    kind = ["fit", "true_class", "n"]
    leading = sums.groupby(kind, sort=False).head(WORDS_SHOWN)
    pairs = leading[["word", "toward_error"]].itertuples(index=False)
    entries = leading.assign(words=[f"“{word}” {total:z.2f}" for word, total in pairs])
    return entries.groupby(kind, sort=False, as_index=False)["words"].agg(", ".join)


def highlighted_examples(
    texts: pd.DataFrame, words: pd.DataFrame, classes: tuple[str, str]
) -> dict[str, Block]:
    legend = Markup(
        "The most confident of the explained errors, as far as the window reaches. Words speak for {} or for "
        "{}, the more the darker. Point at a word for its attribution in logits."
    ).format(_shaded(classes[1], 1, 1), _shaded(classes[0], -1, 1))
    by_text = words.groupby(["fit", "id"])
    blocks: dict[str, Block] = {"attribution_legend": legend}
    for fit, own in texts.groupby("fit", sort=False):
        examples: list[Block] = []
        for row in own.loc[own["logit"].abs().nlargest(EXAMPLES_SHOWN).index].itertuples():
            examples += [
                f"{row.id}, truly {row.true_class}: logit {row.logit:z.2f}, baseline "
                f"{row.baseline_logit:z.2f}, completeness error {row.completeness_error:z.3f}.",
                highlighted(by_text.get_group((fit, row.id))),
            ]
        blocks[f"examples of {fit}"] = Details(str(fit), examples, is_open=len(blocks) == 1)
    return blocks


def highlighted(words: pd.DataFrame) -> Markup:
    """The markup of one text, from its word, attribution and spaced. The words themselves are escaped."""
    strongest = words["attribution"].abs().max() or 1
    parts = (" " * row.spaced + _shaded(row.word, row.attribution, strongest) for row in words.itertuples())
    return Markup('<span dir="auto" style="display: block">{}</span>').format(Markup().join(parts))


def _shaded(word: str, attribution: float, strongest: float) -> Markup:
    opacity = round(255 * STRONGEST_SHADE * abs(attribution) / strongest)
    colour = f"{POSITIVE if attribution > 0 else NEGATIVE}{opacity:02X}"
    return Markup('<span style="background: {}" title="{:+.3f}">{}</span>').format(colour, attribution, word)
