"""A problem with verified bounds on its optimum, against which answers are judged."""

import math
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from cvxssl.api.base import admissible_weights, formulation_of
from cvxssl.api.linear_model import LinearModel
from cvxssl.api.problem import built_in_game, data_of
from cvxssl.arithmetic.interval import difference_up
from cvxssl.checker import verify
from cvxssl.errors import CvxsslError, InputError, SolverError, collected_warnings
from cvxssl.linear.audit import worst_case_bound
from cvxssl.referee.bench.cases import BenchCase, naming
from cvxssl.referee.bench.instance import as_model
from cvxssl.solving.results import ExactSolution, Solution

_KINDS = {True: "member", False: "non-member", None: "undecided"}


class Reference:
    """The bounds are proved against the very floats of the baseline that solvers get."""

    def __init__(self, case: BenchCase) -> None:
        self.name = case.name
        self._listing = case.describe()
        with naming(self.name):
            self.instance = case.instance()
            self.problem = self.instance.problem()
            self._baseline_risk = self.problem.risk(as_model(self.instance, self.instance.baseline))
            if not math.isfinite(self._baseline_risk):
                raise InputError("the loss of its baseline overflows.")
        self._engine = formulation_of(self.problem).engine

    @cached_property
    def solution(self) -> Solution[LinearModel, ExactSolution]:
        with naming(self.name):
            return self.problem.solve(method=self._engine.fastest_method)

    @property
    def scale(self) -> float:
        """1 + |value| + |R(w0)|, the unit of relative errors."""
        return 1 + abs(self.solution.upper) + abs(self._baseline_risk)

    def verify(self, folder: Path | None = None) -> None:
        """Put the certificate of the bounds through the independent checker, and keep it if a folder is given."""
        certificate = self.solution.certificate
        assert certificate is not None
        with tempfile.TemporaryDirectory(prefix="cvxssl-") as scratch, naming(self.name):
            path = Path(folder or scratch, "certificate.json")
            certificate.save(path)
            check = verify(path)
        if not check.valid or check.fingerprint != self.problem.fingerprint:
            raise SolverError(f"The checker rejects the bounds of {self.name}: {check.reason}")

    @np.errstate(all="ignore")
    def bounds(self, weights: np.ndarray | Sequence[float]) -> tuple[float, float]:
        """The proven worst case and suboptimality of an iterate; NaN if it is not finite or not feasible."""
        try:
            w = admissible_weights(self.problem, as_model(self.instance, weights)).w
        except InputError:
            return math.nan, math.nan
        if data_of(self.problem).is_built_in:  # The same bound to rounding, and far quicker.
            worst_case = worst_case_bound(built_in_game(self.problem), self._engine.baseline(), w)
        else:
            worst_case = self._engine.worst_case(w).upper
        return worst_case, difference_up(worst_case, self.solution.lower)

    def facts(self) -> dict[str, object]:
        """A row of a report's ``problems``."""
        return {
            **self._listing,
            "kind": self._listing["kind"] or _KINDS[self._is_member()],
            "n_features": self.instance.X.shape[1],
            "lower": self.solution.lower,
            "upper": self.solution.upper,
            "scale": self.scale,
            "fingerprint": self.problem.fingerprint,
            "extras": ", ".join(self.instance.extras),
        }

    def _is_member(self) -> bool | None:
        if self.solution.status != "no_gain_proved":
            return not self.solution.improved
        # Rounding moves the supervised fit out of a thin C. As for the shipped problems, the true fit then decides.
        try:
            with np.errstate(all="ignore"), collected_warnings():
                if not self._engine.is_supervised_fit(self._engine.baseline()):
                    return None
                return self.problem.replace(baseline=None).membership().is_member
        except CvxsslError:
            return None
