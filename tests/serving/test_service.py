import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from dataclasses import asdict

import pytest
from checkpoints import SCORES, make_checkpoint
from services import Client, behind_a_filter, finish, serving, wait_for

from offdomain import Detector, OffdomainError
from offdomain.serving import answers, limits
from offdomain.serving.service import serve

TEXTS = ["hoax the news", "<p>PARIS (Reuters) - council report</p>", "خبر 新闻 hoax"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("served") / "model")


@pytest.fixture(scope="module")
def client(checkpoint):
    with serving(checkpoint) as running:
        yield running


class Hold:
    """Keeps the calls of one function of `answers` waiting until it is opened."""

    def __init__(self, monkeypatch, name):
        self.calls, self.open, self.abandoned, real = [], threading.Event(), [], getattr(answers, name)

        def held(checkpoint, given, check=None):
            self.calls.append(given)
            try:
                wait_for(lambda: (check and check()) or self.open.is_set())
            except Exception:
                self.abandoned.append(given)
                raise
            return real(checkpoint, given, *[check] * bool(check))

        monkeypatch.setattr(answers, name, held)


def test_verdicts_are_the_checkpoints_own_and_an_empty_text_gets_none(checkpoint, client):
    *found, empty, blank = client.predict(*TEXTS, "", " <br> ")
    expected = checkpoint.predict(TEXTS).rename(columns={"prediction": "label"})
    assert [{name: line[name] for name in expected} for line in found] == expected.to_dict("records")
    assert [line["label"] for line in found] == ["fake", "real", "fake"]
    assert empty == blank
    assert (empty["label"], empty["probability"], empty["words"]) == (None, None, 0)
    assert client.predict() == []


def test_a_lone_surrogate_is_read_like_any_unknown_character(client):
    assert client.predict("hoax \ud83d \x00") == client.predict("hoax ?")
    assert client.explain("hoax \ud83d") == client.explain("hoax ?")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"texts": ["a",', "not JSON"),
        (b'{"texts": ["caf\xe9"]}', "UTF-8"),
        pytest.param(b"[" * 100_000, "cannot be read as JSON", id="deep"),
        (b"", "no JSON object"),
        (b'["a"]', "no JSON object"),
        ({"text": "\ud800"}, "texts: Field required"),
        ({"texts": "\ud800"}, "texts: Input should be a valid list"),
        ({"texts": ["a", float("nan")]}, "texts.1: Input should be a valid string"),
        ({"texts": ["a"] * 257}, "257 texts, and the limit is 256"),
    ],
)
def test_a_malformed_body_is_told_why(client, body, cause):
    response = client.ask("/predict", body)
    assert response.status == 422
    assert cause in response.body["detail"]


def test_a_body_that_any_site_could_post_is_refused(client):
    response = client.ask("/predict", {"texts": ["a"]}, Content_Type="text/plain")
    assert response.status == 422
    assert "Content-Type: application/json" in response.body["detail"]


def test_the_body_limit_is_exact_whether_declared_or_chunked(client):
    fits = b'{"texts": ["hoax"]}'.ljust(limits.BODY_BYTES)
    assert [client.ask("/predict", body).status for body in (fits, iter([fits]))] == [200, 200]
    # The last is refused on its header alone, as its body never comes.
    for body, headers in ((fits + b" ", {}), (iter([fits, b" "]), {}), (b"{", {"Content_Length": 10**12})):
        response = client.ask("/predict", body, **headers)
        assert response.status == 413
        assert "2,097,152 bytes" in response.body["detail"]


def test_waiting_requests_share_one_pass_and_each_gets_its_own_answers(client, monkeypatch):
    requests = [[f"hoax {'news ' * count}", "council"] for count in range(9)]
    expected = [client.predict(*texts) for texts in requests]
    hold = Hold(monkeypatch, "predict")
    sent = [client.start("/predict", {"texts": requests[0]})]
    wait_for(lambda: hold.calls)
    sent += [client.start("/predict", {"texts": texts}) for texts in requests[1:]]
    client.wait_until(waiting_texts=16)
    hold.open.set()
    assert [finish(connection).body["predictions"] for connection in sent] == expected
    assert list(map(len, hold.calls)) == [2, 16]


def test_a_full_queue_refuses_at_once_and_recovers(client, monkeypatch):
    hold = Hold(monkeypatch, "predict")
    sent = [client.start("/predict", {"texts": ["hoax"]})]
    wait_for(lambda: hold.calls)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "WAITING_CHARACTERS", 3)
        assert client.ask("/predict", {"texts": ["hoax"]}).status == 503
    sent += [client.start("/predict", {"texts": ["hoax"] * 256}) for _ in range(4)]
    client.wait_until(waiting_texts=1024)
    refused = client.ask("/predict", {"texts": ["hoax"]})
    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    assert "1,024 texts" in refused.body["detail"]
    hold.open.set()
    assert [finish(connection).status for connection in sent] == [200] * 5


def test_explanations_hold_up_no_verdict_and_end_when_their_clients_leave(client, monkeypatch):
    hold = Hold(monkeypatch, "explain")
    sent = [client.start("/explain", {"text": "first"})]
    wait_for(lambda: hold.calls)
    sent += [client.start("/explain", {"text": "later"}) for _ in range(4)]
    client.wait_until(waiting_explanations=4)
    assert client.ask("/explain", {"text": "one too many"}).status == 503
    assert client.predict("hoax")[0]["label"] == "fake"
    for connection in sent[1:]:
        connection.close()
    client.wait_until(waiting_explanations=0)
    sent[0].close()
    wait_for(lambda: hold.abandoned)
    hold.open.set()
    assert client.explain("hoax")["label"] == "fake"
    assert hold.calls == ["first", "hoax"]


def test_stopping_does_not_wait_for_an_explanation(checkpoint, monkeypatch):
    hold = Hold(monkeypatch, "explain")
    with serving(checkpoint) as client:
        sent = client.start("/explain", {"text": "hoax"})
        wait_for(lambda: hold.calls)
    assert finish(sent).body == {"detail": "The service is stopping."}
    wait_for(lambda: hold.abandoned)


def test_a_pass_that_fails_does_not_end_the_service(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(answers, "predict", lambda *_: 1 / 0)
        assert client.ask("/predict", {"texts": ["hoax"]}).status == 500
    assert client.predict("hoax")[0]["label"] == "fake"


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("[::1]:9", 200), ("other.test", 400), ("localhost.other.test", 400)],
)
def test_on_loopback_only_its_own_names_are_answered(client, host, status):
    assert client.ask("/model", Host=host).status == status


def test_the_service_describes_itself_and_names_no_other_host(client):
    assert client.ask("/model").body["scores"] == list(map(asdict, SCORES))
    described = client.ask("/openapi.json").body
    assert set(described["paths"]) == {"/predict", "/explain", "/model", "/health"}
    assert set(described["paths"]["/predict"]["post"]["responses"]) == {"200", "413", "422", "503"}
    assert [client.ask(path).status for path in ("/docs", "/redoc")] == [404, 404]
    for path in ("/", "/assets/page.js", "/assets/page.css"):
        response = client.ask(path)
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none';")
        assert (response.status, "://" in response.body) == (200, False)


def test_an_opinion_is_explained_by_the_filter(tmp_path):
    with serving(behind_a_filter(tmp_path)) as client:
        assert [line["label"] for line in client.predict("hoax", "council")] == ["opinion", "fake"]
        assert client.explain("hoax")["classes"] == ["fact", "opinion"]
        assert client.explain("council")["classes"] == ["real", "fake"]


def test_a_busy_or_impossible_port_is_named(checkpoint):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port, cause in ((taken.getsockname()[1], "in use"), (70_000, "0-65535")):
            with pytest.raises(OffdomainError, match=f"port {port}: .*{cause}.*--port 0"):
                serve(Detector(checkpoint), port=port)


def test_the_command_prints_its_address_when_ready_and_ends_quietly(checkpoint):
    command = [sys.executable, "-m", "offdomain", "serve", checkpoint.folder, "--port", "0"]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    with (checkpoint.folder.parent / "errors").open("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as process:
            try:
                url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline().decode())[0]
                response = Client(url).ask("/predict", json.dumps({"texts": ["hoax"]}))
            finally:
                process.send_signal(signal.SIGINT)
        errors.seek(0)
        lines = errors.read().splitlines()
    assert (process.returncode, response.body["predictions"][0]["label"]) == (0, "fake")
    assert all(line.startswith("import time:") for line in lines)
    assert not {"torch", "mlflow", "ray"} & {line.split()[-1] for line in lines}
