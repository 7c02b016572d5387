"""The switches that keep Ray, MLflow and the Hugging Face libraries from contacting other hosts."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent
"""This package's folder, which is sent to cluster nodes and stored with registered models."""

SWITCHES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "HF_EVALUATE_OFFLINE": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "USE_HUB_KERNELS": "NO",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
}


def stay_on_this_host() -> None:
    """Set the switches. The libraries read them on import, and child processes inherit them."""
    os.environ.update(SWITCHES)
