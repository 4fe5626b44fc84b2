"""The format's formulas, written plainly with dense vectors and 100 digits, to compare the checker with."""

import random
from decimal import Context
from fractions import Fraction as F
from itertools import combinations

from checker.by_hand import problem

CONTEXT = Context(prec=100)
COSTS = {"costs": [[0, 0.1, 3], [1, 0, 0], [2.5, 1, 0]]}


def precisely(name):
    return lambda x: F(getattr(CONTEXT, name)(CONTEXT.divide(F(x).numerator, F(x).denominator)))


exp, ln, sqrt = map(precisely, ["exp", "ln", "sqrt"])


def short(x, bits=300):
    return F(round(x * 2**bits), 2**bits)


def sigmoid(z):
    return short(1 / (1 + exp(-z)))


ATOMS = {  # the value, and the first and second derivatives away from the kinks
    "quadratic": (lambda z: (1 - z) ** 2, lambda z: 2 * z - 2, lambda z: 2),
    "absolute": (lambda z: abs(1 - z), lambda z: 1 if z > 1 else -1, lambda z: 0),
    "huber": (
        lambda z: (1 - z) ** 2 if abs(1 - z) <= 1 else 2 * abs(1 - z) - 1,
        lambda z: max(-2, min(2, 2 * z - 2)),
        lambda z: 2 * (abs(1 - z) <= 1),
    ),
    "hinge": (lambda z: max(1 - z, 0), lambda z: -(z <= 1), lambda z: 0),
    "squared_hinge": (lambda z: max(1 - z, 0) ** 2, lambda z: min(2 * z - 2, 0), lambda z: 2 * (z <= 1)),
    "logistic": (lambda z: ln(1 + exp(-z)), lambda z: -sigmoid(-z), lambda z: sigmoid(z) * sigmoid(-z)),
    "exponential": (lambda z: exp(-z), lambda z: -exp(-z), lambda z: exp(-z)),
    "gap": (lambda z: -ln(1 - exp(-z)), lambda z: short(1 / (1 - exp(z))), lambda z: short(exp(z) / (exp(z) - 1) ** 2)),
}


def dot(a, b):
    return sum((x * y for x, y in zip(a, b, strict=True) if x and y), F(0))


def mix(factors, vectors):
    return [dot(factors, column) for column in zip(*vectors, strict=True)]


def identity(size):
    return [[F(i == j) for j in range(size)] for i in range(size)]


def solve(matrix, right):
    rows = [[F(x) for x in (*a, *b)] for a, b in zip(matrix, right, strict=True)]
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [x / rows[i][i] for x in rows[i]]
        rows = [pivot if r == i else mix([1, -row[i]], [row, pivot]) for r, row in enumerate(rows)]
    return [row[len(rows) :] for row in rows]


def cholesky(matrix):
    factor = [[F(0)] * len(matrix) for _ in matrix]
    for i, row in enumerate(factor):
        for j in range(i + 1):
            rest = matrix[i][j] - dot(row, factor[j])
            row[j] = short(sqrt(rest) if i == j else rest / factor[j][j])
    return factor


def template(surrogate, loss, n):
    """For each label its options, each a list of (weight, atom, argument); an argument lists (name, factor)."""

    def terms(*arguments):
        return [(1, loss, argument) for argument in arguments]

    def options(k):
        rest, pairs = [j for j in range(n) if j != k], list(combinations(range(n), 2))
        sides = [((0, 1), (1 + j, -1)) if j < k else ((0, -1), (1 + j, 1)) for j in range(n - 1)]
        near = sides[max(k - 1, 0) : k + 1]
        if isinstance(surrogate, dict):
            costs = surrogate["costs"][k]
            return [[(F(abs(costs[j + 1] - costs[j])), loss, side) for j, side in enumerate(sides)]]
        gap = [(1, "gap", ((k, -1), (k + 1, 1)))] * (0 < k < n - 1)
        return {
            "binary": [terms(((0, 2 * k - 1),))],
            "one_vs_rest": [terms(*[((j, 1 if j == k else -1),) for j in range(n)])],
            "one_vs_one": [terms(*[((pairs.index((min(j, k), max(j, k))), 1 if k < j else -1),) for j in rest])],
            "weston_watkins": [terms(*[((k, 1), (j, -1)) for j in rest])],
            "crammer_singer": [terms(((k, 1), (j, -1))) for j in rest],
            "lee_lin_wahba": [terms(*[((j, -1),) for j in rest])],
            "all_threshold": [terms(*sides)],
            "immediate_threshold": [terms(*near)],
            "cumulative_link": [[(1, "logistic", side) for side in near] + gap],
            "least_absolute_error": [[(1, "absolute", ((0, 1), ("constant", -k)))]],
            "multinomial": [[(1, None, ((k, 1),))]],
        }[surrogate]

    return [options(k) for k in range(n)]


class Game:
    """Four points with two features. Each is unlabeled once, and has every label with the weights ``self.q``."""

    def __init__(self, surrogate, loss, *, intercept, l1=0, l2=0, unlabeled_weight=(0.5, 1, 2, 1.5), n=3):
        self.rng = rng = random.Random(1)
        self.n = n = 2 if surrogate == "binary" else n
        self.ordered = isinstance(surrogate, dict) or "threshold" in surrogate or surrogate == "cumulative_link"
        self.softmax, self.centred = surrogate == "multinomial", surrogate == "lee_lin_wahba"
        single = self.ordered or surrogate in ("binary", "least_absolute_error")
        self.n_scores = 1 if single else n * (n - 1) // 2 if surrogate == "one_vs_one" else n
        self.intercept, self.l1, self.l2 = intercept and not self.ordered, F(l1), F(l2)
        self.n_coef = 2 * self.n_scores
        self.size = self.n_coef + self.n_scores * self.intercept + (n - 1) * self.ordered

        points = [[1, -0.5], [-0.75, 0.25], [0.5, 1.25], [-1.5, -1]]
        drawn = [[rng.randint(1, 4) / (8 * n - 8) for _ in range(n - 1)] for _ in points]
        # The second label is the commonest, which keeps the best thresholds apart.
        self.q = [[F(x) for x in (row[0], 1 - sum(row), *row[1:])] for row in drawn]
        labeled_weight = [float(w * x) for w, row in zip(unlabeled_weight, self.q, strict=True) for x in row]
        self.stated = problem([x for x in points for _ in range(n)], [*range(n)] * 4, points, n) | {
            "surrogate": surrogate,
            "loss": loss,
            "fit_intercept": self.intercept,
            "l1": l1,
            "l2": l2,
            "labeled_weight": labeled_weight,
            "unlabeled_weight": list(unlabeled_weight),
        }
        self.omega = [F(w) for w in (*labeled_weight, *unlabeled_weight)]
        self.labeled, self.unlabeled = range(4 * n), range(4 * n, 4 * n + 4)

        by_label = template(surrogate, loss, n)
        options = [option for label in by_label for option in label]
        self.per_label = len(by_label[0])
        self.terms = list(dict.fromkeys(term[1:] for option in options for term in option if term[0]))
        self.m = [[sum(w for w, *term in option if tuple(term) == t) for t in self.terms] for option in options]
        self.nabla = [[self.argument(x, z) for _, z in self.terms] for x in self.stated["labeled"] + points]

    def argument(self, x, argument):
        nabla = [F(0)] * self.size
        for name, factor in argument:
            if name in range(self.n_scores):
                nabla[2 * name : 2 * name + 2] = [factor * F(value) for value in x]
                if self.intercept:
                    nabla[self.n_coef + name] = F(factor)
            elif name != "constant":
                nabla[self.n_coef + name - 1] = F(factor)
        return nabla

    def weights(self, w):
        rest = list(w[self.n_coef :])
        return {
            "coef": [list(w[2 * s : 2 * s + 2]) for s in range(self.n_scores)],
            "intercept": rest if self.intercept else [0] * self.n_scores,
            "thresholds": rest if self.ordered else [],
        }

    def groups(self):
        """The positions whose sums must be 0."""
        blocks = [range(j, self.n_coef, 2) for j in range(2)] + [range(self.n_coef, self.size)] * self.intercept
        return blocks if self.centred else []

    def feasible(self, w):
        w = list(w)
        for group in self.groups():
            w[group[-1]] -= sum(w[j] for j in group)
        return w[: self.n_coef] + sorted(w[self.n_coef :]) if self.ordered else w

    def draw(self, size):
        return self.feasible([F(self.rng.uniform(-size, size)) for _ in range(self.size)])

    def shares(self, i):
        """The row's labels, spread evenly over their options."""
        q = identity(self.n)[i % self.n] if i in self.labeled else self.q[i - len(self.labeled)]
        return [x / self.per_label for x in q for _ in range(self.per_label)]

    def z(self, i, w, radius=None, side=0):
        constants = [dict(argument).get("constant", 0) for _, argument in self.terms]
        reach = [dot(map(abs, nabla), radius) if radius else 0 for nabla in self.nabla[i]]
        return [dot(nabla, w) + c + side * r for nabla, c, r in zip(self.nabla[i], constants, reach, strict=True)]

    def apply(self, order, z):
        return [ATOMS[atom][order](x) for (atom, _), x in zip(self.terms, z, strict=True)]

    def options(self, i, w):
        z = self.z(i, w)
        if self.softmax:
            return [ln(sum(map(exp, z))) - x for x in z]
        values = self.apply(0, z)
        return [dot(row, values) for row in self.m]

    def costs(self, i, w):
        options = self.options(i, w)
        return [self.omega[i] * max(options[o : o + self.per_label]) for o in range(0, len(options), self.per_label)]

    def penalty(self, w):
        return sum(self.l1 * abs(x) + self.l2 * x * x for x in w[: self.n_coef])

    def risk(self, w):
        return self.penalty(w) + sum(self.costs(i, w)[i % self.n] for i in self.labeled)

    def derivatives(self, i, w, radius=None, side=0):
        """The least (side −1) or greatest (side 1) derivative of each term over the box, or softmax probability."""
        own = self.z(i, w, radius, side)
        if not self.softmax:
            return self.apply(1, own)
        own, rival = list(map(exp, own)), list(map(exp, self.z(i, w, radius, -side)))
        return [short(a / (a + sum(rival) - b)) for a, b in zip(own, rival, strict=True)]

    def slopes(self, i, shares, w, radius=None, side=0):
        derivatives = self.derivatives(i, w, radius, side)
        if self.softmax:
            return [self.omega[i] * (sum(shares) * p - x) for p, x in zip(derivatives, shares, strict=True)]
        return [self.omega[i] * m * u for m, u in zip(mix(shares, self.m), derivatives, strict=True)]

    def gradient(self, shares, w, radius=None):
        """Its centre and radius over the box, for ``shares`` by row and without the penalty."""
        centres, radii, nablas = [], [], []
        for i, row in shares.items():
            low, high = (
                (self.slopes(i, row, w, radius, side) for side in (-1, 1)) if radius else [self.slopes(i, row, w)] * 2
            )
            centres += [(a + b) / 2 for a, b in zip(low, high, strict=True)]
            radii += [abs(a - b) / 2 for a, b in zip(low, high, strict=True)]
            nablas += self.nabla[i]
        return mix(centres, nablas), mix(radii, [list(map(abs, nabla)) for nabla in nablas])

    def penalised(self, gradient, w):
        slopes = [2 * self.l2 * x + self.l1 * (1 if x > 0 else -1) for x in w[: self.n_coef]]
        return [g + (slopes[j] if j < self.n_coef else 0) for j, g in enumerate(gradient)]

    def hessian(self, rows, w, radius=None):
        factors, nablas = [2 * self.l2] * self.n_coef, identity(self.size)[: self.n_coef]
        for i in rows:
            if self.softmax:
                p = self.derivatives(i, w, radius, -1)
                for a, b in combinations(range(self.n), 2):
                    factors.append(self.omega[i] * p[a] * p[b])
                    nablas.append(mix([1, -1], [self.nabla[i][a], self.nabla[i][b]]))
            else:
                least = map(min, *(self.apply(2, self.z(i, w, radius, side)) for side in (-1, 1)))
                factors += [self.omega[i] * m * h for m, h in zip(mix(self.shares(i), self.m), least, strict=True)]
                nablas += self.nabla[i]
        return [
            mix([h * nabla[j] if nabla[j] else 0 for h, nabla in zip(factors, nablas, strict=True)], nablas)
            for j in range(self.size)
        ]

    def minimise(self, rows, steps, fixed=(), bits=100):
        """Newton's method; returns the weights and the constraints' multipliers. ``bits=None`` does not round."""
        w = [F(0)] * self.n_coef + [F(2 * j - 1, 2) * self.ordered for j in range(self.size - self.n_coef)]
        normals = [[F(j in group) for j in range(self.size)] for group in [*self.groups(), *([j] for j in fixed)]]
        for _ in range(steps):
            gradient = self.penalised(self.gradient({i: self.shares(i) for i in rows}, w)[0], w)
            system = [[short(h, 40) if bits else h for h in row] for row in self.hessian(rows, w)]
            system = [row + [normal[j] for normal in normals] for j, row in enumerate(system)]
            system += [normal + [0] * len(normals) for normal in normals]
            step = [x for (x,) in solve(system, [[g] for g in gradient] + [[0]] * len(normals))]
            w = self.feasible([short(x - s, bits) if bits else x - s for x, s in zip(w, step, strict=False)])
        return w, step[self.size :][: len(self.groups())] + [0] * ((self.n - 2) * self.ordered)
