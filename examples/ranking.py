"""Learn to rank: from graded documents, some without a grade, and from clicks."""

import numpy as np

import cvxssl

rng = np.random.default_rng(0)
n_queries = 30
per_query = 6
qid = np.repeat(np.arange(n_queries), per_query)
X = rng.standard_normal((len(qid), 4))
relevance = X @ [2.0, -1.0, 0.5, 0.0] + 0.5 * rng.standard_normal(len(qid))
grades = np.digitize(relevance, [-2, 0, 2]).astype(float)
# A score only orders documents, so an intercept would cancel.
settings = {"penalty": cvxssl.L2(0.1), "fit_intercept": False}


def share_in_order(model):
    differences, signs, _ = cvxssl.pairs(X, grades, qid)
    return np.mean(model.predict(differences) == signs)


# Only two queries were graded. Pairs form within a query, and those of unknown order are the unlabeled rows.
differences, signs, unknown = cvxssl.pairs(X, np.where(qid < 2, grades, np.nan), qid)
ranksvm = cvxssl.Problem(differences, signs, loss="hinge", **settings).supervised()
print(f"RankSVM on {len(signs)} pairs puts {share_in_order(ranksvm):.0%} of all pairs in order.")
print("It ranks the last query's documents", np.argsort(-ranksvm.decision_function(X[-per_query:])), "\n")

# The hinge loss never rises, so without knowledge it has no safe gain. The quadratic loss can have one.
solution = cvxssl.Problem(differences, signs, unknown, loss="quadratic", **settings).solve()
print(solution)
print(f"Pairs in order: {share_in_order(solution.baseline):.0%} before, {share_in_order(solution.model):.0%} after.\n")

# A click says that a document beat those shown above it. Count how often, and weight each pair by its count.
wins = np.zeros((len(qid), len(qid)))
for query in rng.integers(n_queries, size=600):
    shown = rng.permutation(np.flatnonzero(qid == query))
    place = np.argmax(relevance[shown] + rng.gumbel(size=per_query))
    wins[shown[place], shown[:place]] += 1
better, worse = np.nonzero(wins)
clicks = cvxssl.Problem(
    X[better] - X[worse],
    np.ones(len(better), dtype=int),
    classes=[-1, 1],
    sample_weight=wins[better, worse],
    loss="logistic",
    **settings,
).supervised()
print(f"The fit to {len(better)} weighted preferences puts {share_in_order(clicks):.0%} of all pairs in order.\n")

# Even with unlimited data, a pairwise surrogate can order items wrongly.
preferences = {(1, 2): 2, (2, 3): 4, (3, 2): 3, (1, 3): 9, (3, 1): 6}
print(cvxssl.consistency.analyze_ranking(preferences, loss="logistic"))
