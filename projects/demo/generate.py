"""Writes the demo's three corpora. Every text is generated from the phrases below; none is news.

Planted on purpose:
- a source cue: most real politics texts open with a dateline of the made-up agency Demowire;
- a cue that cleaning does not know: many fake health texts end with "Forward this";
- duplicates: exact and near copies, one text under both labels, and politics texts inside health;
- a domain shift: fake politics is breathless, but so is nearly all celebrity news, real or not.
"""

import csv
import random
from pathlib import Path

ROWS = 300
TOPICS = {
    "politics": (
        "the council|the finance ministry|a senate panel|the mayor|the opposition|the election board",
        "approves|delays|rejects|rewrites|funds|reviews",
        "the housing bill|a rail budget|new voting rules|the water tax|a border plan|the pension reform",
    ),
    "celebrity": (
        "the singer|a film star|the talk-show host|a reality couple|the supermodel|a boy band",
        "cancels|reveals|celebrates|hides|plans|regrets",
        "a beach wedding|the reunion tour|a new mansion|the red-carpet feud|a baby shower|the sequel",
    ),
    "health": (
        "a city hospital|the vaccine agency|a diet clinic|the nurses' union|a cancer lab|the pharmacy chain",
        "tests|recalls|recommends|bans|studies|prescribes",
        "a flu shot|the garlic cure|a sleep pill|the vitamin drip|a heart scan|the sugar-free diet",
    ),
}
SOBER = (
    "The decision follows a {n}-day review.|A written statement gave further details.|"
    "Figures are due on the {n}th of next month.|A spokesperson confirmed the timetable.|"
    "The report runs to {n} pages.|Analysts expect a modest effect.|Talks are to resume in {n} days.|"
    "The proposal was first published in spring."
)
BREATHLESS = (
    "You will not believe what happened next!|It is absolutely shocking!|Everyone is going wild over it!|"
    "These {n} details will blow your mind!|Nobody saw this bombshell coming!|The internet is in meltdown!|"
    "It is the most outrageous twist in {n} years!|Jaws dropped everywhere!"
)
SOURCED = (
    "It was announced on the record.|The documents are public.|Both sides confirmed it in an interview.|"
    "It was said at a press conference."
)
RUMOURED = (
    "An unnamed insider claims so.|It is being kept secret, a source whispers.|"
    "Rumours say there is a cover-up.|A friend of a friend allegedly saw it."
)
NEUTRAL = (
    "It began in the {place} about {n} weeks ago.|Some {n} people in the {place} were told.|"
    "The {place} heard of it {n} hours later.|More is expected from the {place} within {n} days."
)
PLACES = "north|south|east|west|capital|old town|harbour district|suburbs"
# The chance of a breathless sentence in a (real, fake) text, and the share of fakes.
STYLE = {"politics": (0.12, 0.85), "celebrity": (0.85, 0.9), "health": (0.3, 0.75)}
FAKE_SHARE = {"politics": 0.4, "celebrity": 0.25, "health": 0.5}


def article(topic: str, fake: bool, rng: random.Random) -> tuple[str, str, str]:
    def pick(phrases: str) -> str:
        return rng.choice(phrases.split("|")).format(
            n=rng.randint(4, 20), place=rng.choice(PLACES.split("|"))
        )

    sentences = [pick(BREATHLESS if rng.random() < STYLE[topic][fake] else SOBER) for _ in range(2)]
    sentences += [pick(RUMOURED if (rng.random() < 0.88) == fake else SOURCED), pick(NEUTRAL)]
    rng.shuffle(sentences)
    if topic == "politics" and not fake and rng.random() < 0.9:
        sentences.insert(0, f"{pick('CAPITAL|HARBOUR CITY|NORTHTOWN')} (Demowire) -")
    if topic == "health" and fake and rng.random() < 0.6:
        sentences.append("Forward this.")
    title = " ".join(map(pick, TOPICS[topic])).capitalize()
    return title, " ".join(sentences), "fake" if fake else "real"


def corpora() -> dict[str, list[tuple[str, str, str]]]:
    rng = random.Random(1)
    made = {
        topic: [article(topic, rng.random() < FAKE_SHARE[topic], rng) for _ in range(ROWS)]
        for topic in TOPICS
    }
    politics = made["politics"]
    title, body, label = politics[30]
    politics += [
        *politics[:12],
        *((title, f"{body} Updated.", label) for title, body, label in politics[12:20]),
        (title, body, "real" if label == "fake" else "fake"),
    ]
    made["health"] += politics[40:46]
    return made


def write(folder: Path) -> None:
    for topic, rows in corpora().items():
        with (folder / f"generated_{topic}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([("title", "body", "label"), *rows])


if __name__ == "__main__":
    write(Path(__file__).parent)
