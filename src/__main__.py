"""MLproject's launcher, `python src FOLDER COMMAND STUDY`: this checkout's code, whatever is installed.

MLflow runs it in the project's folder, which for a git URL is a temporary clone. It works in the caller's
FOLDER instead, so that neither results nor a tracking store with a relative address land in the clone.
"""

import os
import shutil
import sys
from pathlib import Path

from offdomain.cli import EXIT_MISTAKE, main
from offdomain.files import replacing
from offdomain.spec.load import STUDY_FILE

PROJECT = Path(__file__).resolve().parent.parent


def bring_here(study: Path) -> None:
    """Copy a study that only the project has to the same place under the current folder."""
    folder = study.parent if study.name == STUDY_FILE else study
    bundled = (PROJECT / folder).resolve()
    if not (bundled.is_relative_to(PROJECT) and (bundled / STUDY_FILE).is_file()):
        return
    if not folder.exists():
        with replacing(folder) as copy:
            shutil.copytree(bundled, copy, ignore=shutil.ignore_patterns("out", "__pycache__"))
        print(f"Copied the project's {folder} to {folder.absolute()}, where its results go.", flush=True)
    elif not folder.samefile(bundled):
        print(f"Using {folder.absolute()}, not the project's own {folder}.", flush=True)


caller, command, named, *options = sys.argv[1:]
study = Path(named).expanduser()
try:
    os.chdir(caller)
    bring_here(study)
except OSError as error:
    print(f"error: {error}. Start `mlflow run` in a folder that you can write to.", file=sys.stderr)
    sys.exit(EXIT_MISTAKE)
sys.argv[1:] = [command, str(study.absolute()), *options]
main()
