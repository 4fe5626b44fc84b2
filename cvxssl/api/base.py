"""The questions that a ``Problem`` and a ``Game`` both answer."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic

import numpy as np
from numpy.typing import ArrayLike

from cvxssl.errors import InputError
from cvxssl.model.atoms import Expression
from cvxssl.solving.audit import audit
from cvxssl.solving.engine import Engine
from cvxssl.solving.formulation import Formulation, ModelWeights
from cvxssl.solving.membership import membership
from cvxssl.solving.results import Audit, Membership, Model
from cvxssl.solving.route import Options

if TYPE_CHECKING:
    import cvxpy as cp

#: An overflow ends as a wide bound, so NumPy's warning about it would tell the user nothing.
quietly = np.errstate(all="ignore")


class StatedModel(ABC, Generic[Model]):
    """A convex model with its rows, its knowledge and its baseline.

    A ``q`` has the shape (U, K), with columns in the order of ``classes``. For two classes, (U,) is the
    responsibility of the second.
    """

    @property
    @abstractmethod
    def _formulation(self) -> Formulation[Model, Engine]: ...

    @abstractmethod
    def _weights(self, model: object, name: str = "The model") -> ModelWeights:
        """A user's model as a vector."""

    @abstractmethod
    def _cvxpy_variables(self) -> dict[str, Expression]:
        """What ``to_cvxpy`` states its programs in."""

    def _for_claims(self) -> Formulation[Model, Engine]:
        """For questions about every labeling."""
        return self._formulation

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of q's columns."""
        return self._formulation.names.classes

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of the data and the settings, which ``verify`` computes from a certificate too."""
        return self._formulation.certificate_problem.fingerprint

    @quietly
    def supervised(self) -> Model:
        """w_sup = argmin R.

        Of several, it is the one of least ‖coef‖₂, and then of least intercepts or thresholds. For a ``Game`` it has
        the least norm over all variables.
        """
        formulation = self._formulation
        return formulation.names.model(formulation.engine.supervised())

    @quietly
    def risk(self, model: object, q: ArrayLike | None = None) -> float:
        """R(model), the paper's Equation 1; with ``q``, Equation 2, which adds the unlabeled rows' expected cost."""
        formulation = self._formulation
        w = self._weights(model).w
        return formulation.engine.risk(w, None if q is None else formulation.responsibilities(q))

    @quietly
    def difference(self, model: object, q: ArrayLike) -> float:
        """D(model, q), in floats."""
        formulation = self._formulation
        return self.risk(model, q) - self.risk(formulation.names.model(formulation.engine.baseline()), q)

    @quietly
    def minimizer(self, q: ArrayLike) -> Model:
        """argmin of Equation 2: the member of C that ``q`` gives."""
        formulation = self._formulation
        return formulation.names.model(formulation.engine.minimizer(formulation.responsibilities(q)))

    @quietly
    def membership(
        self, model: object = None, solver: str | None = None, *, time_limit: float | None = None
    ) -> Membership[Model]:
        """Is it in C, the set of the models that are best under some labeling?

        Parameters
        ----------
        model : None asks about the true w_sup, and a model about exactly its floats
        solver : On small problems the LP of ``to_cvxpy("membership")`` is solved, unless a theorem decides. A solver
            that is named always solves it.
        time_limit : seconds for the whole call, after which the answer may be undecided. Only the supervised fit is
            always finished.
        """
        formulation = self._for_claims()
        weights = None if model is None else admissible_weights(self, model)
        return membership(formulation, weights, Options(solver=solver, time_limit=time_limit))

    @quietly
    def audit(self, model: object, responsibilities: ArrayLike | None = None) -> Audit:
        """Judge anybody's weights against the baseline, and their q if they have one."""
        return audit(self._for_claims(), admissible_weights(self, model), responsibilities)

    @quietly
    def to_cvxpy(self, which: str = "pessimistic") -> "cp.Problem":
        """The "pessimistic" or the "supervised" program, or the "membership" LP, as a new ``cvxpy.Problem``.

        It is in the user's units, and any parameters are fixed. A ``Game``'s is in its own variables. A ``Problem``'s
        ``var_dict`` has the keys "coef", "intercept" and "thresholds", as they apply. The dual values of the constraint
        "label NAME" are that class's column of q. The LP is at the float baseline, and has the variable "q". What a
        solver returns for these is not proved: ``audit`` it.
        """
        if which not in ("pessimistic", "supervised", "membership"):
            raise InputError(f"Unknown program {which!r}. Choose 'pessimistic', 'supervised' or 'membership'.")
        return self._formulation.engine.to_cvxpy(which, self._cvxpy_variables())


def formulation_of(stated: StatedModel[Model]) -> Formulation[Model, Engine]:
    """For the package's own tools, which make claims about every labeling."""
    return stated._for_claims()


def admissible_weights(stated: StatedModel[Model], model: object, name: str = "The model") -> ModelWeights:
    """A model that claims are made about, as a vector that meets the constraints."""
    weights = stated._weights(model, name)
    stated._formulation.engine.require_admissible(weights.w, name)
    return weights
