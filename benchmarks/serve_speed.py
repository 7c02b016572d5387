"""The service against transformers.pipeline behind `mlflow models serve`, and the wait for one verdict.

    python benchmarks/serve_speed.py throughput latency

throughput: 32 clients each send one text a request, over loopback, to the same all-MiniLM-L6-v2 weights with
a window of 128 tokens. The peer runs as it comes, and with one single-threaded worker for each core. The
texts are GossipCop's headlines, with a whole article for every third, from OFFDOMAIN_DATA. None repeats.

latency: one client sends articles that fill roberta-base's window, first alone and then while another
article is being explained.

The clients share the cores with the servers. `--models DIR` keeps the prepared models for the next run.
"""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import aiohttp
import numpy as np
import psutil
from encoder_speed import SETTINGS, read_rows
from scipy.special import expit
from tokenizers import Tokenizer

from offdomain.text.cleaner import Cleaner

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SMALL, LARGE = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"
CLIENTS = 32
WARM_UP = 2 * CLIENTS
VERDICTS = 8


def checkpoint_of(home, model, max_tokens):
    """Barely trained: speed does not depend on the weights."""
    folder = home / f"{Path(model).name}-{max_tokens}"
    if not folder.exists():
        from checkpoints import make_checkpoint

        make_checkpoint(folder, model, settings=replace(SETTINGS, max_tokens=max_tokens, epochs=1))
    return folder


def pipeline_of(checkpoint):
    folder = checkpoint.with_name("pipeline")
    if not folder.exists():
        import mlflow.transformers
        import transformers

        mlflow.transformers.save_model(
            transformers.pipeline("text-classification", str(checkpoint)),
            folder,
            model_config={"truncation": True, "max_length": SETTINGS.max_tokens},
            pip_requirements=["torch", "transformers"],
        )
    return folder


@contextmanager
def running(command, home, **environment):
    """The address of a server that is started with `command` and a port."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with (home / "server.log").open("w") as log:
        command = [sys.executable, "-m", *map(str, command), "--host", "127.0.0.1", "--port", str(port)]
        server = psutil.Popen(command, cwd=home, env=os.environ | environment, stdout=log, stderr=log)
    try:
        while not is_up(url := f"http://127.0.0.1:{port}"):
            if server.poll() is not None:
                raise subprocess.SubprocessError((home / "server.log").read_text())
            time.sleep(0.2)
        yield url
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def is_up(url):
    with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
        return True
    return False


async def send(url, field, texts, clients):
    """Each text's prediction, or None for an error, and its wait in seconds."""
    pending, predictions, waits = iter(texts), {}, []

    async def client(session):
        for text in pending:
            started, predictions[text] = time.perf_counter(), None
            with suppress(aiohttp.ClientError):
                async with session.post(url, json={field: [text]}, raise_for_status=True) as response:
                    (predictions[text],) = (await response.json())["predictions"]
            waits.append(time.perf_counter() - started)

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return predictions, np.array(waits)


def load(name, url, field, texts):
    asyncio.run(send(url, field, texts[:WARM_UP], CLIENTS))
    started = time.perf_counter()
    predictions, waits = asyncio.run(send(url, field, texts[WARM_UP:], CLIENTS))
    rate, errors = len(waits) / (time.perf_counter() - started), list(predictions.values()).count(None)
    median, slow = np.percentile(waits, [50, 99]) * 1000
    print(
        f"{name:28} {len(waits):6,} requests, {errors} errors, {rate:6.1f} a second, "
        f"median {median:.0f} ms, 99th percentile {slow:.0f} ms",
        flush=True,
    )
    return rate, predictions


def throughput(home, options):
    checkpoint, cores = checkpoint_of(home, SMALL, SETTINGS.max_tokens), len(os.sched_getaffinity(0))
    peer = ["mlflow", "models", "serve", "-m", pipeline_of(checkpoint), "--env-manager", "local"]
    texts = [text for text, _ in islice(read_rows("mixed"), WARM_UP + options.requests)]
    shared = texts[: WARM_UP + options.peer_requests]
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(SETTINGS.max_tokens)
    tokens = np.array([len(encoding) for encoding in tokenizer.encode_batch(texts)])[WARM_UP:]
    print(
        f"{tokens.mean():.1f} tokens a text ({tokens[: options.peer_requests].mean():.1f} in the peer's "
        f"share); {(tokens == SETTINGS.max_tokens).mean():.0%} fill the window"
    )
    with running(["offdomain", "serve", checkpoint], home) as url:
        rate, ours = load("offdomain", f"{url}/predict", "texts", texts)
    # Only offdomain cleans, so the answers are compared where that changes nothing.
    alike = [text for text in shared[WARM_UP:] if Cleaner()(text) == text]
    for name, extra, environment in (
        ("mlflow", [], {}),
        (f"mlflow, {cores} workers", ["--workers", cores], {"OMP_NUM_THREADS": "1"}),
    ):
        with running([*peer, *extra], home, **environment) as url:
            # The first worker to load answers the health check for all.
            time.sleep(3 * bool(extra))
            peer_rate, theirs = load(name, f"{url}/invocations", "inputs", shared)
        gap = max(abs(expit(abs(ours[t]["logit"])) - theirs[t]["score"]) for t in alike if theirs[t])
        print(f"{'':28} offdomain is {rate / peer_rate:.2f}x as fast; scores differ by {gap:.0e} at most")


async def beside_an_explanation(url, texts):
    async with aiohttp.ClientSession() as session:
        explanation = asyncio.create_task(session.post(f"{url}/explain", json={"text": texts[0]}))
        await asyncio.sleep(1)
        sent = await send(f"{url}/predict", "texts", texts[1:], 1)
        if not explanation.cancel():
            raise RuntimeError("The explanation ended before the verdicts did.")
    return sent


def latency(home, options):
    articles = (text for text, _ in read_rows("full") if len(text.split()) > 600)
    for max_tokens in (128, 512):
        with running(["offdomain", "serve", checkpoint_of(home, LARGE, max_tokens)], home) as url:
            alone = asyncio.run(send(f"{url}/predict", "texts", list(islice(articles, VERDICTS)), 1))
            beside = asyncio.run(beside_an_explanation(url, list(islice(articles, VERDICTS + 1))))
        for name, (predictions, waits) in {"alone": alone, "beside an explanation": beside}.items():
            assert all(found["words_read"] < found["words"] for found in predictions.values())
            print(
                f"roberta-base, {max_tokens} tokens, {name}: median {np.median(waits):.3f} s, "
                f"slowest of {len(waits)} {waits.max():.3f} s",
                flush=True,
            )


def main():
    parts = {"throughput": throughput, "latency": latency}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--peer-requests", type=int, default=1000)
    parser.add_argument("--models", type=Path)
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as scratch:
        home = (options.models or Path(scratch)).resolve()
        home.mkdir(exist_ok=True)
        for part in options.parts:
            parts[part](home, options)


if __name__ == "__main__":
    main()
