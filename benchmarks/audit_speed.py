"""Near-duplicate search and the whole audit, on PolitiFact, GossipCop, LIAR and ISOT from OFFDOMAIN_DATA.

    python benchmarks/audit_speed.py peers recall copies scale

peers   The search against plain datasketch and rensa: the same texts, 5-grams, threshold and exact check. The
        peers get 128 permutations to our 256 bins. Then the whole audit, in a fresh process from its imports
        to its page, against the time datasketch took for the signatures alone.
recall  The pairs found against brute force, on real claims and articles with copies cut near the threshold.
copies  Ever more copies of one page: close ones, which go, and ones just too distant, which all stay.
scale   The audit of a share of the rows, and of ten times as many. The added rows are the same texts with
        their words shuffled, so lengths and vocabulary stay and each text gains nine half-similar relatives.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from datasketch import MinHash, MinHashLSH
from rensa import RMinHash, RMinHashLSH
from sklearn.feature_extraction.text import CountVectorizer

from offdomain.audit.pipeline import run_audit, write_audit
from offdomain.audit.similarity import THRESHOLD, search
from offdomain.corpora.read import read_corpus
from offdomain.report.audit_page import render_audit
from offdomain.spec.corpus import CorpusSpec
from offdomain.text.cleaner import Cleaner

FOLDERS = {"politifact": "fakenewsnet", "gossipcop": "fakenewsnet", "liar": "liar", "isot": "isot"}
PERMUTATIONS, BANDS = 128, 16


def read_corpora():
    data = Path(os.environ["OFFDOMAIN_DATA"])
    return [read_corpus(name, CorpusSpec(preset=name, path=folder), data) for name, folder in FOLDERS.items()]


def audit(corpora):
    result = run_audit(corpora, cleaner=Cleaner(), fractions=(0.7, 0.15, 0.15), sources=list(FOLDERS)[:3])
    with tempfile.TemporaryDirectory() as folder:
        write_audit(result, Path(folder))
        (Path(folder) / "report.html").write_text(render_audit(result, "benchmark"), encoding="utf-8")


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def grams(text):
    text = text.casefold()
    return [text[start : start + 5] for start in range(max(1, len(text) - 4))]


def our_duplicates(texts):
    duplicates = set()

    def admit(position, matches):
        if matches:
            duplicates.add(position)
        return not matches

    search(texts, admit)
    return duplicates


def datasketch_signatures(texts):
    sets = ({gram.encode() for gram in grams(text)} for text in texts)
    return MinHash.bulk(sets, num_perm=PERMUTATIONS)


def rensa_signatures(texts):
    signatures = [RMinHash(PERMUTATIONS, 0) for _ in texts]
    for signature, text in zip(signatures, texts, strict=True):
        signature.update(grams(text))
    return signatures


def peer_duplicates(texts, signatures, index):
    duplicates = set()
    for position, signature in enumerate(signatures):
        # The signatures' own estimate spares the peers most exact checks, as ours does for us.
        likely = [other for other in index.query(signature) if signature.jaccard(signatures[other]) > 0.73]
        own = set(grams(texts[position])) if likely else set()
        others = (set(grams(texts[other])) for other in likely)
        if any(len(own & other) / len(own | other) >= THRESHOLD for other in others):
            duplicates.add(position)
        else:
            index.insert(position, signature)
    return duplicates


def peers():
    # First, while this process is small: a child's peak memory starts from its parent's.
    whole, _ = timed(subprocess.check_call, [sys.executable, __file__, "audit"])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    texts = [text for corpus in read_corpora() for text in corpus.rows["raw_text"] if text]
    print(f"{len(texts):,} texts, {sum(len(text.encode()) for text in texts) / 1e6:.1f} MB")
    ours, found = timed(our_duplicates, texts)
    print(f"offdomain   {ours:6.2f} s, {len(found):,} duplicates")
    for name, sign, index in [
        ("rensa", rensa_signatures, RMinHashLSH(THRESHOLD, PERMUTATIONS, BANDS)),
        ("datasketch", datasketch_signatures, MinHashLSH(THRESHOLD, PERMUTATIONS)),
    ]:
        signing, signatures = timed(sign, texts)
        searching, found = timed(peer_duplicates, texts, signatures, index)
        total = signing + searching
        print(f"{name:11} {total:6.2f} s, {len(found):,} duplicates, {total / ours:.1f} times ours")
    print(f"whole audit {whole:6.2f} s, {whole / signing:.2f} of datasketch's signatures ({signing:.1f} s)")
    print(f"peak memory {peak / 1e9:6.2f} GB")


def recall():
    _, gossipcop, liar, _ = read_corpora()
    chance = random.Random(0)
    for name, corpus, count in [("claims", liar, 3000), ("articles", gossipcop, 500)]:
        texts = chance.sample(sorted(set(corpus.rows["raw_text"]) - {""}), count)
        texts += [text[: round(len(text) * chance.uniform(0.8, 0.92))] for text in texts]
        matrix = CountVectorizer(analyzer=grams, binary=True, dtype=np.int32).fit_transform(texts)
        shared = (matrix @ matrix.T).toarray()
        jaccard = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
        expected = set(map(tuple, np.argwhere(np.triu(jaccard >= THRESHOLD, 1)).tolist()))
        found = all_pairs(texts)
        print(f"{name}: {len(found & expected):,} of {len(expected):,} pairs, {len(found - expected)} false")


def all_pairs(texts):
    pairs = set()

    def admit(position, matches):
        pairs.update((other, position) for other, _ in matches)
        return True

    search(texts, admit)
    return pairs


def copies():
    articles = [text.split() for text in read_corpora()[3].rows["raw_text"][:1000]]
    page = next(words for words in articles if len(words) >= 400)[:400]
    vocabulary = [word for words in articles for word in words]
    chance = random.Random(0)
    for name, changed in [("close", 8), ("just too distant", 50)]:
        for count in (2_500, 5_000, 10_000):
            texts = [" ".join(page[changed:] + chance.choices(vocabulary, k=changed)) for _ in range(count)]
            seconds, found = timed(our_duplicates, texts)
            print(f"{count:6,} {name} copies: {seconds:.2f} s, {count - len(found):,} stay")


def shuffled(text, copy):
    words = text.split()
    random.Random(f"{copy} {text}").shuffle(words)
    return " ".join(words)


def tenfold(corpus):
    rows = corpus.rows
    added = [
        rows.assign(id=rows["id"] + f"-{copy}", raw_text=[shuffled(text, copy) for text in rows["raw_text"]])
        for copy in range(9)
    ]
    return replace(corpus, rows=pd.concat([rows, *added], ignore_index=True))


def scale(every):
    corpora = read_corpora()
    audit(
        [replace(corpus, rows=corpus.rows[::40]) for corpus in corpora]
    )  # Keeps lazy imports off the clock.
    small = [replace(corpus, rows=corpus.rows[::every]) for corpus in corpora]
    times = []
    for corpora in (small, [tenfold(corpus) for corpus in small]):
        times.append(timed(audit, corpora)[0])
        size = sum(corpus.rows["raw_text"].str.len().sum() for corpus in corpora)
        print(f"{size / 1e6:.0f} million characters: {times[-1]:.1f} s")
    print(f"ten times the data takes {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    parts = {
        "peers": peers,
        "recall": recall,
        "copies": copies,
        "scale": lambda: scale(arguments.every),
        "audit": lambda: audit(read_corpora()),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--every", type=int, default=3, help="scale starts from every n-th row")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part]()
