"""A program as CVXPY expressions: the sum of maxes, in disciplined convex form."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from cvxssl.model.game import UNLABELED
from cvxssl.model.template import Template, combine
from cvxssl.newton.program import Program, Sides


@dataclass(frozen=True)
class Formulation:
    """``maxes`` lists (option, rows, constraint), whose multipliers are those rows' shares of the option."""

    objective: Any
    constraints: list[Any]
    maxes: list[tuple[int, np.ndarray, Any]]
    multipliers: Any

    def problem(self) -> cp.Problem:
        return cp.Problem(cp.Minimize(self.objective), self.constraints)


def formulate(program: Program, w: Any) -> Formulation:
    """The program's objective at the weights ``w``, a CVXPY vector."""
    layout, template = program.layout, program.layout.template
    objective, constraints = _sides(program.sides, w)
    if program.quadratic is not None:
        values, vectors = np.linalg.eigh(program.quadratic)
        objective += program.linear @ w + 0.5 * cp.sum_squares((vectors * np.sqrt(np.maximum(values, 0))).T @ w)
    multipliers = cp.Variable(len(program.h), nonneg=True, name="nu") if len(program.h) else None
    if multipliers is not None:
        objective += (program.h - program.used) @ multipliers
    maxes: list[Any] = []
    for label in np.unique(program.labels):
        rows = np.flatnonzero((program.labels == label) & ((program.weight > 0) | (label == UNLABELED)))
        if not len(rows):
            continue
        # The scores are variables of their own. That keeps the data out of the atoms, where CVXPY's bound
        # propagation gives HiGHS a wrong problem, and states it once however many terms there are.
        local = [cp.Variable(len(rows)) for _ in range(layout.biased.stop)]
        for r, variable in enumerate(local):
            value = program.base[r, rows] + (w[layout.bias(r)] if r in layout.biased else 0)
            constraints.append(
                variable == (value + program.X[rows] @ w[layout.coef(r)] if r < template.n_scores else value)
            )
        options = np.arange(template.n_options) if label == UNLABELED else template.options_of[label]
        common, own = _costs(template, template.arguments(local), options)
        weight = program.weight[rows]
        objective += sum(weight @ part for part in common)
        if len(options) == 1:
            objective += program.offset[options[0], rows].sum()
            continue
        worst = cp.Variable(len(rows))
        objective += cp.sum(worst)
        for option, parts in zip(options, own, strict=True):
            gain = sum(cp.multiply(weight, part) for part in parts) + program.offset[option, rows]
            if multipliers is not None and label == UNLABELED:
                gain = gain - program.Gt[option * program.n_rows + rows] @ multipliers
            constraints.append(worst >= gain)
            maxes.append((option, rows, constraints[-1]))
    return Formulation(objective, constraints, maxes, multipliers)


def _costs(template: Template, z: list[Any], options: np.ndarray) -> tuple[list[Any], list[list[Any]]]:
    """The summands that all of these options pay, and those that each pays besides.

    Where φ(−z) = φ(z) + k·z, a term is written by its mirror image. Then the quadratic loss gives a QP, and the
    logistic loss has one cone for each row, outside the max, which solvers find much easier.
    """
    mix, linear = template.mix[options], np.zeros((len(options), len(z)))
    arguments = np.column_stack([template.directions, template.constants])
    for t, atom in enumerate(template.atoms):
        for earlier in np.flatnonzero((arguments[:t] == -arguments[t]).all(1)):
            if atom.mirror_slope is not None and template.atoms[earlier] is atom:
                mix[:, earlier] += mix[:, t]
                linear[:, earlier] += float(atom.mirror_slope) * mix[:, t]
                mix[:, t] = 0
    values = [atom.expression(x) if used else None for atom, x, used in zip(template.atoms, z, mix.any(0), strict=True)]

    def summands(weights: np.ndarray, arrays: list[Any]) -> list[Any]:
        return [combine(weights, arrays)] if weights.any() else []

    common = summands(mix.min(0), values) + summands(linear.min(0), z)
    if template.shared is not None:
        common.append(template.shared.expression(z))
    rest = zip(mix - mix.min(0), linear - linear.min(0), strict=True)
    return common, [summands(weights, values) + summands(slopes, z) for weights, slopes in rest]


def _sides(sides: Sides, w: Any) -> tuple[Any, list[Any]]:
    if not len(sides.shift):
        return cp.Constant(0.0), []
    r = cp.Variable(len(sides.shift))
    objective, constraints = cp.Constant(0.0), [r == sides.C @ w + sides.shift]
    if len(curved := np.flatnonzero(sides.ridge)):
        objective += cp.sum_squares(cp.multiply(np.sqrt(sides.ridge[curved]), r[curved]))
    for slope, part in ((sides.right, r), (-sides.left, -r)):
        if len(walls := np.flatnonzero(np.isinf(slope))):
            constraints.append(part[walls] <= 0)
        if len(ramps := np.flatnonzero(np.isfinite(slope) & (slope > 0))):
            objective += slope[ramps] @ cp.pos(part[ramps])
    return objective, constraints
