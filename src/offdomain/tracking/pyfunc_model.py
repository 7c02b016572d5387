"""The code of a registered model. MLflow stores this file and runs it on load, so nothing is pickled."""

from pathlib import Path
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from offdomain.checkpoint import Checkpoint


class CheckpointModel(PythonModel):
    # MLflow would otherwise read a schema from the annotations of `predict`.
    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        self.checkpoint = Checkpoint.open(Path(context.artifacts["checkpoint"]))

    def predict(self, context: PythonModelContext, model_input: Any, params: Any = None) -> Any:
        answer = self.checkpoint.predict(model_input)
        if answer["logit"].notna().all():
            return answer
        # MLflow's server writes NaN as it is, which is not JSON, and the gaps of these types as null.
        return answer.astype({"prediction": "string", "probability": "Float64", "logit": "Float64"})


set_model(CheckpointModel())
