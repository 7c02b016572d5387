"""The real service on a free loopback port, in a thread of the test's process."""

import json
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection

from checkpoints import make_checkpoint

from offdomain.checkpoint import Checkpoint
from offdomain.serving.service import Service, listen


class Client:
    def __init__(self, url):
        self.url = url

    def start(self, path, body=None, **headers):
        """A connection whose request is sent. A dict goes as JSON, and an iterator in chunks."""
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=30)
        headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
        method = "GET" if body is None else "POST"
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        return connection

    def ask(self, path, body=None, **headers):
        return finish(self.start(path, body, **headers))

    def predict(self, *texts):
        return self.ask("/predict", {"texts": texts}).body["predictions"]

    def explain(self, text):
        return self.ask("/explain", {"text": text}).body

    def wait_until(self, **health):
        wait_for(lambda: health.items() <= self.ask("/health").body.items())


def finish(connection):
    with closing(connection):
        response = connection.getresponse()
        body = response.read()
    response.body = json.loads(body) if "json" in response.headers["Content-Type"] else body.decode()
    return response


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def serving(checkpoint):
    with listen("127.0.0.1", 0) as listener:
        service = Service(checkpoint, "127.0.0.1", listener)
        thread = threading.Thread(target=service.run, args=([listener],))
        thread.start()
        client = Client(service.url)
        client.service = service
        try:
            yield client
        finally:
            service.should_exit = True
            thread.join()


def behind_a_filter(folder):
    """The filter calls "hoax" opinion, and the second step calls everything fake."""
    plain = make_checkpoint(folder / "plain")
    first = replace(plain.manifest, classes=("fact", "opinion"))
    manifest = replace(plain.manifest, opinion_filter=first, threshold=-9.0)
    return Checkpoint.write(folder / "filtered", manifest, plain.folder, plain.folder)
