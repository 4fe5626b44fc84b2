"""The problem that users state, and every question that they can ask of it."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

import numpy as np

from cvxssl.arithmetic.rational import Exact, fraction, objects
from cvxssl.certify.certificate import Certificate, FitProof, StatedProblem
from cvxssl.certify.exact import past_limits
from cvxssl.certify.oracle import Direction, Verdict, short_cut
from cvxssl.clock import Clock
from cvxssl.errors import CvxsslWarning, InputError, SolverError
from cvxssl.inputs import as_number
from cvxssl.linear_model import LinearModel
from cvxssl.model.knowledge import Context, as_statements, facts_of
from cvxssl.model.losses import UNPROVABLE, ExpressionLoss
from cvxssl.model_reading import Reading, read_model, rounding_margin
from cvxssl.problem_setup import Setup, with_knowledge
from cvxssl.programs.backends import Backend
from cvxssl.results import Audit, ExactModel, ExactSolution, Membership, Solution
from cvxssl.tables.columns import Columns
from cvxssl.workflow import reports
from cvxssl.workflow.prover import NEGLIGIBLE, Prover, difference_up
from cvxssl.workflow.supervised import Supervised

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _quietly(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """An overflow ends as a wide bound, so NumPy's warning about it would tell the user nothing."""

    @functools.wraps(method)
    def wrapper(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with np.errstate(all="ignore"):
            return method(*args, **kwargs)

    return wrapper


class Problem:
    """min_w max_q D(w, q): the model that is best under the worst labeling of the unlabeled rows.

        R(w)    = Σ_labeled weight_i·c_i,y_i(w) + Ω(coef)
        D(w, q) = R(w) − R(w0) + Σ_unlabeled weight_i·Σ_k q_ik·[c_ik(w) − c_ik(w0)]

    Parameters
    ----------
    X, y : the labeled rows and their labels. Arrays, data frames and sparse matrices are copied.
    X_unlabeled : the unlabeled rows
    loss : a name or a loss object; None is quadratic, where the surrogate takes a loss
    penalty : ``L1(a)``, ``L2(a)``, their sum, or None
    fit_intercept : ignored by surrogates that have thresholds
    classes : the labels, in order; by default the sorted ones of ``y``. Of two, the second is +1.
    surrogate : a name, or ``CostSensitive(matrix)``; by default binary for two classes, else one_vs_rest
    knowledge : statements about the unlabeled rows' labels. The guarantee then holds only if they are true.
    baseline : w0; by default the supervised fit, else a LinearModel or a fitted linear scikit-learn estimator
    sample_weight, unlabeled_weight : a weight for each row, or one for all

    A ``q`` has the shape (U, K), with columns in the order of ``classes``; for two classes, (U,) is the
    share of the second.
    """

    @_quietly
    def __init__(
        self,
        X: Any,
        y: Any,
        X_unlabeled: Any = None,
        *,
        loss: Any = None,
        penalty: Any = None,
        fit_intercept: bool = True,
        classes: Any = None,
        surrogate: Any = None,
        knowledge: Any = (),
        baseline: Any = None,
        sample_weight: Any = None,
        unlabeled_weight: Any = None,
        _row_numbers: np.ndarray | None = None,
    ) -> None:
        settings = {"loss": loss, "penalty": penalty, "fit_intercept": fit_intercept, "classes": classes}
        self._setup = Setup.of(
            X, y, X_unlabeled, weights=(sample_weight, unlabeled_weight), surrogate=surrogate, **settings
        )
        self._baseline_reading = None if baseline is None else self._read(baseline, "The baseline")
        self._supplied = None if self._baseline_reading is None else self._baseline_reading.w
        self._supervised = Supervised(self._setup.game, self.classes.tolist())
        self._has_warned = False
        self._know(knowledge, _row_numbers)

    def _know(self, knowledge: Any, row_numbers: np.ndarray | None = None, earlier: Any = ()) -> None:
        game = self._setup.game
        context = Context(
            self.classes.tolist(), game.n_unlabeled, self._baseline_predictions, game.n_labeled, row_numbers
        )
        self._facts = [*earlier, *facts_of(as_statements(knowledge), context)]
        self._game, feasible = with_knowledge(self._setup.game, self._facts)
        self._prover = Prover(self._game, self._supervised, self._supplied, feasible)
        self._subject = StatedProblem(self._game, self._setup.settings(self._facts), self._supplied, feasible)
        self._bounds: tuple[float, float] | None = None

    def _annotate(self, columns: Columns, guessed_marker: Any = None) -> None:
        """Say how the features and labels came from a table, for reports and for the models that are returned."""
        self._setup = replace(self._setup, columns=columns, guessed_marker=guessed_marker)

    def _require_certifiable(self) -> None:
        """Refuse now what ``certificate.save`` would refuse after the work."""
        self._subject.require_small()

    def __repr__(self) -> str:
        return f"<Problem: {self._setup.setting()}>"

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of q's columns."""
        return self._setup.classes

    @property
    def fingerprint(self) -> str:
        """A SHA-256 of the data and the settings, which ``verify`` computes from a certificate too."""
        return self._subject.fingerprint

    @_quietly
    def supervised(self) -> LinearModel:
        """w_sup = argmin R. Of several, the one of least ‖coef‖₂, then of least intercepts or thresholds."""
        return self._setup.model(self._supervised_weights())

    @_quietly
    def risk(self, model: Any, q: Any = None) -> float:
        """R(model), the paper's Equation 1; with ``q``, Equation 2, which adds the unlabeled rows' expected cost."""
        game = self._game.supervised if q is None else self._game.labeled_as(self._setup.responsibilities(q))
        return game.float_risk(read_model(model, self._setup).w)

    @_quietly
    def difference(self, model: Any, q: Any) -> float:
        """D(model, q), in floats."""
        return self.risk(model, q) - self.risk(self._setup.model(self._baseline()), q)

    @_quietly
    def minimizer(self, q: Any) -> LinearModel:
        """argmin of Equation 2: the member of C that ``q`` gives."""
        self._require_provable()
        game = self._game.labeled_as(self._setup.responsibilities(q))
        return self._setup.model(Supervised(game, self.classes.tolist()).candidate.w)

    @_quietly
    def solve(
        self,
        *,
        solver: str | None = None,
        exact: bool = False,
        method: str = "auto",
        time_limit: float | None = None,
        solver_params: dict[str, Any] | None = None,
    ) -> Solution:
        """The safe model with the largest proven gain, or the baseline if there is none.

        Parameters
        ----------
        solver : "CLARABEL", "ECOS", "SCS" or "HIGHS" solves the convex program, and Newton's method refines its
            answer. By default Newton's method works alone, and turns to Clarabel if it stalls.
        exact : also find the rational optimum, where there is one
        method : "auto" works on the rows near a tie and checks the rest; "direct" solves the single program
        time_limit : seconds, after which the best model that is proved safe comes back. The supervised fit and
            the bounds are always finished.
        solver_params : settings for the solver, under its own names
        """
        self._require_provable()
        if method not in ("auto", "direct"):
            raise InputError(f"Unknown method {method!r}. Choose 'auto' or 'direct'.")
        if time_limit is not None and time_limit != np.inf and as_number(time_limit, "time_limit") < 0:
            raise InputError(f"time_limit must not be negative, but is {time_limit}.")
        if exact:
            if self._game.template.is_rational and (excess := past_limits(self._game, with_prices=True)):
                raise InputError(
                    f"The problem is too large for exact mode: it has {excess}. Without it, bounds are proved too."
                )
            self._require_independent_columns("Exact mode")
        with Clock(time_limit) as clock:
            wanted = solver is not None or solver_params is not None or method == "direct"
            backend = Backend.named(solver, solver_params, clock) if wanted else None
            self._baseline()
            proof, converged = self._prover.fit(clock, backend, direct=method == "direct", exact=exact)
        notes = backend.notes if backend else []
        if clock.ran_out or not converged:
            notes.append(reports.OUT_OF_TIME if clock.ran_out else reports.NOT_CONVERGED)
        if self._supplied is None and not proof.supervised_excess <= 1e-5 * self._prover.scale:
            notes.append(reports.BASELINE_IN_DOUBT.format(reports.up(proof.supervised_excess)))
        if exact and proof.exact is None and not clock.ran_out:
            notes.append(reports.NOT_RATIONAL)
            warnings.warn(reports.NOT_RATIONAL, CvxsslWarning, stacklevel=3)
        return self._solution(proof, notes)

    @_quietly
    def membership(self, model: Any = None) -> Membership:
        """Is it in C? None asks about the true w_sup, and a model about exactly its floats."""
        self._require_provable()
        if model is None:
            self._require_independent_columns("The oracle")
        reading = None if model is None else self._read(model)
        w = None if reading is None else reading.w
        with Clock() as clock:
            proof, shares = self._prover.membership(w, clock)
        verdict, direction = proof.verdict, None
        if isinstance(verdict.proof, Direction):
            step = verdict.proof.step
            direction = self._setup.model(step.floats() if isinstance(step, Exact) else step)
        reason = self._reason(verdict, w is not None)
        report = self._reporter.membership(
            verdict.is_member,
            w is not None,
            reason,
            proof.gain_bound,
            proof.gain_baseline is None,
            reading.notes if reading else [],
        )
        witness = self._game.responsibilities(shares) if verdict.is_member else None
        certificate = Certificate(self._subject, proof)
        return Membership(verdict.is_member, witness, direction, proof.gain_bound, reason, certificate, _report=report)

    @_quietly
    def audit(self, model: Any, responsibilities: Any = None) -> Audit:
        """Judge anybody's weights against the baseline, and their q if they have one."""
        self._require_provable()
        reading, knowledge = self._read(model), self._game.knowledge
        w = reading.w
        q = None if responsibilities is None else self._setup.responsibilities(responsibilities)
        if q is not None and len(knowledge):
            excess = (knowledge.G @ q.ravel() - knowledge.h) / np.maximum(abs(knowledge.G).sum(1), 1e-300)
            if excess.max() > 1e-6:
                raise InputError("The responsibilities do not meet the stated knowledge.")
        if self._bounds is None:
            solution = self.solve()
            self._bounds = solution.lower, solution.upper
        (lower, upper), judged, adversary = self._bounds, self._prover.judge(w), None
        if q is not None:
            reached = self._prover.value_of(q)
            lower, adversary = max(lower, reached), difference_up(min(upper, judged.worst_case), reached)
        worst = judged.responsibilities
        labels = self.classes[worst.argmax(1)] if (worst.max(1) == 1).all() else None
        numbers = difference_up(judged.worst_case, lower), self._supervised.excess(w), adversary
        is_safe, notes, layout = judged.is_safe, list(reading.notes), self._game.layout
        loss = sum(map(self._game.labeled_as(worst).float_risk, (w, self._baseline())))
        is_converted = reading.is_converted or (self._baseline_reading or reading).is_converted
        if is_converted and is_safe is not None and abs(judged.worst_case) <= rounding_margin(self._setup, w, loss):
            is_safe = None
            notes.append("The worst case is so near 0 that the conversion's rounding could decide its sign.")
        scores, theirs = (layout.float_local(self._game.X, each) for each in (w, self._baseline()))
        is_baseline = abs(judged.worst_case) <= NEGLIGIBLE * (1 + loss) and np.allclose(scores, theirs, 1e-9, 1e-9)
        report = self._reporter.audit(is_safe, judged.worst_case, *numbers, is_baseline, notes)
        return Audit(judged.worst_case, is_safe, worst, labels, *numbers, _report=report)

    @_quietly
    def to_cvxpy(self, which: str = "pessimistic") -> Any:
        """The "pessimistic" or the "supervised" program, or the "membership" LP, as a new ``cvxpy.Problem``.

        It is in the user's units. Its ``var_dict`` has the keys "coef", "intercept", "thresholds" and "q", as they
        apply. The LP is at the float baseline. What a solver returns for these is not proved: ``audit`` it.
        """
        from cvxssl.programs import export

        game = self._game
        if which == "membership":
            self._require_provable()
            return export.membership_lp(game, self._baseline())
        if which not in ("pessimistic", "supervised"):
            raise InputError(f"Unknown program {which!r}. Choose 'pessimistic', 'supervised' or 'membership'.")
        w = export.flattened(game.layout, export.variables(game.layout))
        if which == "supervised":
            return export.sum_of_maxes(game.supervised, None, w).problem()
        return export.sum_of_maxes(game, self._baseline(), w).problem()

    @_quietly
    def worst_case_expression(self, coef: Any, intercept: Any = None, thresholds: Any = None) -> tuple[Any, list[Any]]:
        """(expression, constraints) in the caller's own variables.

        Under the constraints, the least value of the expression is max_q D. So minimise it, or bound it from above.
        """
        from cvxssl.programs import export

        w = export.flattened(self._game.layout, {"coef": coef, "intercept": intercept, "thresholds": thresholds})
        formulation = export.sum_of_maxes(self._game, self._baseline(), w)
        return formulation.objective, formulation.constraints

    def _baseline(self) -> np.ndarray:
        return self._supervised_weights() if self._supplied is None else self._supplied

    def _read(self, model: Any, name: str = "The model") -> Reading:
        """A model that claims are made about."""
        reading = read_model(model, self._setup, name)
        self._setup.require_admissible(reading.w, name)
        return reading

    def _baseline_predictions(self) -> np.ndarray:
        reading = self._baseline_reading
        if reading is not None and not reading.follows_rule:
            raise InputError(
                "the baseline names no classes, and its own predict follows another rule than the problem's. Build it "
                "with the problem's classes= and surrogate="
            )
        if reading is not None and reading.predicted is not None:
            return reading.predicted[self._setup.game.n_labeled :]
        model = self._setup.model(self._baseline())
        return model._positions(model._scores(self._setup.game.unlabeled.X))

    def _supervised_weights(self) -> np.ndarray:
        if isinstance(self._setup.loss, ExpressionLoss):
            return self._unproved_minimiser
        if self._supervised.dependent_columns and not self._has_warned:
            self._has_warned = True
            consequence = "The fit leaves that direction out. It is still proved safe, but its lower bound may be wide."
            warnings.warn(
                f"{self._dependence()} {consequence} A penalty such as L2(1) or --alpha 1 avoids this.",
                CvxsslWarning,
                stacklevel=5,
            )
        return self._supervised.candidate.w

    @cached_property
    def _unproved_minimiser(self) -> np.ndarray:
        import cvxpy as cp

        from cvxssl.programs.export import sum_of_maxes

        w = cp.Variable(self._setup.game.layout.size)
        program = sum_of_maxes(self._setup.game.supervised, None, w).problem()
        try:
            program.solve(solver="CLARABEL")
        except cp.SolverError as error:
            raise SolverError(f"The supervised program could not be solved: {error}") from error
        if w.value is None:
            raise SolverError(f"The supervised program is {program.status}. Add a penalty, or pass a baseline.")
        return w.value

    def _dependence(self) -> str:
        names = ", ".join(map(self._setup.columns.name, self._supervised.dependent_columns))
        return f"The columns {names} are linearly dependent to rounding, but not exactly."

    def _require_independent_columns(self, who: str) -> None:
        if self._supervised.dependent_columns:
            raise InputError(
                f"{self._dependence()} {who} would fit that rounding, with huge coefficients. "
                "Add a penalty such as L2(1) or --alpha 1, or leave one of these columns out."
            )

    def _require_provable(self) -> None:
        if isinstance(self._setup.loss, ExpressionLoss):
            raise InputError(UNPROVABLE)

    @property
    def _reporter(self) -> reports.Reporter:
        return reports.Reporter(
            self._game,
            f"{self._setup.setting()}\n{self._setup.labels()}",
            [f.words for f in self._facts],
            self._supplied is not None,
            self._baseline_reading.notes if self._baseline_reading else [],
        )

    def _reason(self, verdict: Verdict, of_model: bool) -> str:
        by_theorem = bool(verdict.is_member) and verdict.proof is None
        return self._reporter.reason(
            verdict.is_member, of_model=of_model, by_theorem=by_theorem, short_cut=short_cut(self._game, verdict)
        )

    def _solution(self, proof: FitProof, notes: list[str]) -> Solution:
        game, verdict, exact = self._game, proof.verdict, None
        status = "improved" if proof.upper < 0 else "no_gain_exists" if verdict.is_member else "no_gain_proved"
        reason = None
        if not game.n_unlabeled and not verdict.is_member:
            reason = "No row is unlabeled."
        elif status != "improved" and (
            verdict.is_member is not None or not (notes or self._supervised.dependent_columns)
        ):
            reason = self._reason(verdict, self._supplied is not None)
            if verdict.is_member is False:
                is_small = -proof.lower <= NEGLIGIBLE * self._prover.scale
                reason = reports.TOO_SMALL if is_small else reports.NOT_REACHED
        if self._supervised.dependent_columns:
            notes.append(f"{self._dependence()} The fit leaves that direction out, so the lower bound may be wide.")
        if proof.exact is not None and proof.exact_baseline is not None:
            q = proof.exact.proof.shares.responsibilities(game)
            exact = ExactSolution(
                *self._fractions(proof.exact.x[: game.layout.size]),
                fraction(proof.exact.value),
                ExactModel(*self._fractions(proof.exact_baseline.point)),
                objects((fraction(share) for row in q for share in row), (len(q), len(self.classes))),
            )
            notes.append(reports.exact_note(exact.value))
        baseline = self._setup.model(proof.baseline)
        return Solution(
            self._setup.model(proof.model) if status == "improved" else baseline,
            baseline,
            proof.upper,
            proof.lower,
            proof.upper - proof.lower,
            status,
            game.responsibilities(proof.dual.shares.floats),
            proof.supervised_excess,
            exact,
            Certificate(self._subject, proof),
            _report=self._reporter.solution(status, proof.upper, proof.lower, proof.supervised_excess, reason, notes),
        )

    def _fractions(self, w: Any) -> tuple[Any, Any, Any]:
        coef, intercept, thresholds = self._setup.shaped(objects(map(fraction, w.rationals())))
        return coef, intercept + Fraction(0), thresholds
