"""A process that outlives the driver just long enough to end its embedded Ray and delete its folder.

After a kill -9 of the driver, Ray's agents would spend a minute trying to report to the dead head.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def reaped_folder() -> Iterator[str]:
    """A new folder for Ray's session. It goes, with Ray's leftover processes, however the driver ends."""
    # Not TMPDIR: Ray's sockets live here, and a long path overflows their names.
    folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp" if os.name == "posix" else None)
    # The pipe closes when this block ends or this process dies. A session of its own escapes Ctrl-C.
    command = [sys.executable, "-P", __file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def _reap(folder: str) -> None:
    # Known by the log files they write, since the agents replace their command lines with a title.
    session = f"{os.path.realpath(folder)}{os.sep}"
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_ray = " ".join(process.cmdline()).startswith("ray::")
            if is_ray and any(file.path.startswith(session) for file in process.open_files()):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()
    _reap(sys.argv[1])
