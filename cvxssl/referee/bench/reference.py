"""A problem with verified bounds on its optimum, against which answers are judged."""

import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cvxssl.api.base import formulation_of
from cvxssl.api.problem import Problem, built_in_game
from cvxssl.arithmetic.interval import difference_up
from cvxssl.checker import verify
from cvxssl.errors import CvxsslError, InputError, SolverError, collected_warnings
from cvxssl.linear.audit import worst_case_bound
from cvxssl.referee.bench.instance import as_model, write_files
from cvxssl.referee.bench.own import Own, naming
from cvxssl.referee.bench.suite import Recipe
from cvxssl.solving.certificate import finite
from cvxssl.solving.results import Solution

#: What cannot stand in the name of a folder on some system, or would lead out of it; and the mark that escapes it.
_NOT_IN_PATHS = re.compile(r'^\.|[. ]$|[\\/:*?"<>|%]')


class Reference:
    """The bounds are proved against the very floats of the baseline that solvers get."""

    def __init__(self, case: Recipe | Own) -> None:
        self.name, self._description = case.name, case.describe()
        with naming(self.name):
            self.instance = case.instance()
            self.problem: Problem = self.instance.problem()
            self.solution: Solution = self.problem.solve(method="newton")
            #: 1 + |value| + R(w0), the unit of relative errors.
            self.scale = 1 + abs(self.solution.upper) + self.problem.risk(as_model(self.instance.baseline))
            if not np.isfinite(self.scale):
                raise InputError("the loss of its baseline overflows.")

    def verify(self, folder: Path | None = None) -> None:
        """Put the certificate of the bounds through the independent checker, and keep it if a folder is given."""
        assert self.solution.certificate is not None
        with tempfile.TemporaryDirectory(prefix="cvxssl-") as scratch, naming(self.name):
            self.solution.certificate.save(path := Path(folder or scratch, "certificate.json"))
            check = verify(path)
        if not check.valid or check.fingerprint != self.problem.fingerprint:
            raise SolverError(f"The checker rejects the bounds of {self.name}: {check.reason}")

    @np.errstate(all="ignore")
    def bounds(self, w: np.ndarray) -> tuple[float, float]:
        """The proven worst case and suboptimality of an iterate."""
        worst_case = worst_case_bound(built_in_game(self.problem), formulation_of(self.problem).engine.baseline(), w)
        return worst_case, difference_up(worst_case, self.solution.lower)

    def facts(self) -> dict[str, Any]:
        return self._description | {
            "kind": self._description["kind"] or self._proved_kind(),
            "n_features": self.instance.X.shape[1],
            "lower": self.solution.lower,
            "upper": self.solution.upper,
            "scale": self.scale,
            "fingerprint": self.problem.fingerprint,
        }

    def _proved_kind(self) -> str:
        if self.solution.status != "no_gain_proved":
            return "non-member" if self.solution.improved else "member"
        # Rounding moves the supervised fit out of a thin C. As for the shipped problems, the true fit then decides.
        is_member = None
        with suppress(CvxsslError), np.errstate(all="ignore"), collected_warnings():
            if formulation_of(self.problem).engine.is_supervised_fit(self.instance.baseline):
                is_member = self.problem.replace(baseline=None).membership().is_member
        return {True: "member", False: "non-member", None: "undecided"}[is_member]


def export(cases: list[Recipe | Own], name: str) -> None:
    """Write each problem's files, bounds and certificate below a new folder."""
    root = Path(name)
    if not name or (root.exists() and (not root.is_dir() or any(root.iterdir()))):
        raise InputError(f"--export needs a new or empty folder, and {name!r} is neither.")
    for case in tqdm(cases, leave=False, disable=None):
        reference = Reference(case)
        (folder := root / _NOT_IN_PATHS.sub(lambda mark: f"%{ord(mark[0]):02X}", case.name)).mkdir(parents=True)
        reference.verify(folder)
        write_files(reference.instance, folder)
        facts = reference.facts() | {"lower": finite(reference.solution.lower)}
        (folder / "bounds.json").write_text(json.dumps(facts, allow_nan=False) + "\n", encoding="ascii")
