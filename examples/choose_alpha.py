"""Choose alpha by cross-validation on the few labeled rows, with the unlabeled ones in every training fold.

Each alpha has its own loss and its own supervised fit, so guaranteed gains cannot be compared across alphas. The
guarantee of the final fit is against the supervised fit with the chosen alpha.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import cvxssl

X, truth = load_breast_cancer(return_X_y=True, as_frame=True)
y = truth.sample(50, random_state=0).reindex(truth.index)  # the other rows get NaN: no label

search = GridSearchCV(
    Pipeline([("scale", StandardScaler()), ("fit", cvxssl.PessimisticClassifier())]),
    {"fit__alpha": [1, 10, 100, 1000]},
    cv=cvxssl.LabeledKFold(4, shuffle=True, random_state=0),
    scoring="balanced_accuracy",
).fit(X, y)

print("  alpha  balanced accuracy in cross-validation")
for settings, score in zip(search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True):
    line = f"{settings['fit__alpha']:7g}  {score:.3f}"
    if settings == search.best_params_:
        line += "  <- chosen"
    print(line)

print(f"\n{search.best_estimator_['fit'].solution_}")
print(f"\nBalanced accuracy on the unlabeled rows: {search.score(X[y.isna()], truth[y.isna()]):.3f}")
