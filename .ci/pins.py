"""Writes requirements.txt from pyproject.toml and the installed versions, and stamps conda.yaml with it."""

import hashlib
import re
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
HEADER = "# The tested version of everything that pyproject.toml needs. Written by `make pins`.\n"


def installed_closure() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    waiting = [
        Requirement(line) for line in project["dependencies"] + project["optional-dependencies"]["dev"]
    ]
    seen, versions = set(), {}
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        # Without the local label ("+cpu"), so that each machine takes its own build of torch.
        versions[name] = metadata.version(name).split("+")[0]
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, metadata.requires(name) or ())
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    # What a GPU build of torch brings along depends on the machine, and torch pins it.
    return {name: v for name, v in versions.items() if not name.startswith(("nvidia-", "cuda-", "triton"))}


if __name__ == "__main__":
    pins = HEADER + "".join(f"{name}=={version}\n" for name, version in sorted(installed_closure().items()))
    (ROOT / "requirements.txt").write_text(pins)
    conda = ROOT / "conda.yaml"
    stamp = hashlib.sha256(pins.encode()).hexdigest()[:16]
    conda.write_text(re.sub(r"(?<=# pins: )\w+", stamp, conda.read_text()))
