"""Loog's contrastive pessimistic LDA as a Game, with a certificate, on three kinds of iris.

The classes are Gaussians with one covariance. In the precision P, η_k = P·μ_k and the priors softmax(a), minus the log
density of x and the label k is convex, up to a constant:

    ½·xᵀP·x − η_k·x + ½·η_kᵀP⁻¹η_k − ½·ln det P − a_k + logsumexp(a)

The guarantee concerns the likelihood of these rows, not accuracy. cvxssl.methods.PessimisticLDA solves the same game
by a closed form, which is much faster and gives no certificate.
"""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

import cvxssl
from cvxssl.methods import PessimisticLDA

X, y = load_iris(return_X_y=True)
X = scale(X[:, 2:])  # the petals
labeled = np.arange(len(y)) % 10 == 0  # five of each kind

P = cp.Variable((2, 2), name="P", PSD=True)
eta = cp.Variable((3, 2), name="eta")
a = cp.hstack([cp.Variable(2, name="a"), 0])
normaliser = cp.log_sum_exp(a) - cp.log_det(P) / 2


def cost(rows, k):
    squares = cp.sum(cp.multiply(rows @ P, rows), axis=1)
    return squares / 2 - rows @ eta[k] + cp.matrix_frac(eta[k], P) / 2 - a[k] + normaliser


risk = sum(cp.sum(cost(X[labeled & (y == k)], k)) for k in range(3))
game = cvxssl.Game(risk, [cost(X[~labeled], k) for k in range(3)])
solution = game.solve()
solution.certificate.save("lda.json")

closed_form = PessimisticLDA().fit(X, np.where(labeled, y, -1)).solution_
print(f"Proven gain in log-likelihood under every labeling: {solution.guaranteed_gain:.2f}")
print(f"The same by PessimisticLDA: {closed_form.guaranteed_gain:.2f}")
print(f"The certificate is valid: {cvxssl.verify('lda.json').valid}")
