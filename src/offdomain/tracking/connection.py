"""Which MLflow store to use, and what to say when it fails."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException
from sqlalchemy import Engine, event
from sqlalchemy.exc import SQLAlchemyError

from offdomain.errors import OffdomainError, UnfinishedError
from offdomain.files import replacing

SQLITE = "sqlite:///"
FAILURES = (MlflowException, SQLAlchemyError, OSError)

logging.getLogger("mlflow").setLevel(logging.ERROR)
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
# The default of seven waits four minutes for a server that is gone; the store loses nothing meanwhile.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")


def tracking_uri() -> str:
    """The user's, or the database that a plain `mlflow ui` opens in this folder."""
    chosen = mlflow.is_tracking_uri_set()  # type: ignore[no-untyped-call]
    uri: str = mlflow.get_tracking_uri() if chosen else f"{SQLITE}mlflow.db"
    file = database_file(uri)
    return f"{SQLITE}{file.as_posix()}" if file and not uri.startswith(f"{SQLITE}/") else uri


def database_file(uri: str) -> Path | None:
    return Path(unquote(uri.removeprefix(SQLITE))).absolute() if uri.startswith(SQLITE) else None


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def connect(uri: str) -> mlflow.MlflowClient:
    file = database_file(uri)
    # MLflow does not lock the creation of its tables, and racing processes crash.
    with FileLock(f"{file}.lock") if file else nullcontext():
        if file and uri.endswith("/mlflow.db") and not file.exists():
            _create(uri, file)
        return _opened(uri)


def _opened(uri: str) -> mlflow.MlflowClient:
    client = mlflow.MlflowClient(uri)
    client.search_registered_models(max_results=1)
    return client


def _create(uri: str, file: Path) -> None:
    """MLflow's migrations wait for the disk after every step, for seconds in all. Once at the end will do."""

    def unsynced(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "connect", unsynced)
    try:
        with replacing(file) as partial:
            _opened(uri.removesuffix(file.name) + partial.name)
            with partial.open("r+b") as written:
                os.fsync(written)
    finally:
        event.remove(Engine, "connect", unsynced)


@contextmanager
def opening(uri: str) -> Iterator[None]:
    try:
        yield
    except (*FAILURES, ImportError) as error:
        raise OffdomainError(
            without_password(f"MLflow at {uri} cannot be used: {error}\nCheck MLFLOW_TRACKING_URI.")
        ) from error


@contextmanager
def recording(uri: str) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise UnfinishedError(
            without_password(f"MLflow at {uri} failed: {error}\n")
            + "All finished work is kept under out/. The same command records what is missing."
        ) from error
