"""An audit starts from the problem that a file of weights states. The user's flags override it."""

from dataclasses import replace
from typing import Any

from cvxssl.api.problem import annotate
from cvxssl.errors import collected_warnings
from cvxssl.learn.checks import elastic_net
from cvxssl.learn.task import Settings, Task, read_task
from cvxssl.model.penalties import Penalty
from cvxssl.model.surrogates import SURROGATES
from cvxssl.referee.audit.weights import WeightsFile
from cvxssl.tables.columns import Columns
from cvxssl.tables.files.kinds import is_id_name
from cvxssl.tables.files.labels import Label, as_typed


def are_label_codes(classes: list[Label]) -> bool:
    """Programs recode labels as these, so they need not be the data's own."""
    return classes in ([-1, 1], list(range(len(classes))))


def task_for(weights: WeightsFile, given: dict[str, Any], units: str | None) -> Task:
    """``given`` has the fields of :class:`Settings` that the user set."""
    columns = weights.scaling or Columns()
    settings = Settings(**_stated_settings(weights, units) | given)
    settings = settings.for_model(columns, settings.data)
    settings = replace(settings, keeps_ids=any(map(is_id_name, weights.names or ())))
    surrogate = SURROGATES.get(settings.surrogate or "binary")
    takes_loss = surrogate is None or surrogate.takes_loss
    if not takes_loss:
        settings = replace(settings, loss=given.get("loss"))
    _require_objective(weights, given, takes_loss)
    task = read_task(settings, columns.encoding)
    if "penalty" in weights.stated and not given.keys() & {"alpha", "l1_ratio"}:
        return _with_penalty(task, weights.stated["penalty"])
    return task


def _stated_settings(weights: WeightsFile, units: str | None) -> dict[str, Any]:
    """The fields of :class:`Settings` that the file states."""
    stated = weights.stated
    settings: dict[str, object] = {key: stated.get(key) for key in ("surrogate", "loss", "alpha", "l1_ratio")}
    settings["label"] = stated.get("label_column")
    classes = stated.get("classes")
    if classes is not None and not are_label_codes(classes):
        settings["classes"] = list(map(as_typed, classes))
    if "penalty" in stated:
        settings |= _as_flags(stated["penalty"])
    # A penalty on the coefficients of unscaled columns is another penalty once they are standardised.
    is_unscaled = weights.scaling is not None and weights.scaling.scale is None and units != "standardized"
    if settings["alpha"] is not None and is_unscaled:
        settings["no_standardize"] = True
    return {key: value for key, value in settings.items() if value is not None}


def _as_flags(penalty: Penalty) -> dict[str, float]:
    """alpha = l1 + l2 and l1_ratio = l1 / alpha, to the 14 digits that give typed numbers back."""
    alpha = penalty.l1 + penalty.l2
    l1_ratio = penalty.l1 / alpha if alpha else 0.0
    return {"alpha": float(f"{alpha:.14g}"), "l1_ratio": float(f"{l1_ratio:.14g}")}


def _with_penalty(task: Task, penalty: Penalty) -> Task:
    """Not every pair l1, l2 comes back from alpha and l1_ratio to the last bit."""
    if elastic_net(task.objective["alpha"], task.objective["l1_ratio"]) == penalty:
        return task
    with collected_warnings():  # They were given for the first problem.
        problem = task.problem.replace(penalty=penalty)
    annotate(problem, task.data.columns, task.data.labels.guessed_marker)
    return replace(task, problem=problem)


def _require_objective(weights: WeightsFile, given: dict[str, Any], takes_loss: bool) -> None:
    """A fit that is judged by another problem than its own is seldom safe, so that problem is never guessed."""
    unstated = weights.stated.get("unstated")
    needed = "loss" if takes_loss else "alpha"
    if not unstated or needed in given:
        return
    flags = "--alpha and --l1-ratio"
    if takes_loss:
        flags = f"--loss, and {flags} for its penalty"
    raise weights.error(
        f"it does not state these parts of the problem that it was fitted to: {', '.join(unstated)}. "
        f"Name the problem to judge it by, with {flags}; or use problem.audit in Python."
    )
