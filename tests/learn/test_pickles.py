"""A pickled estimator holds no training row."""

import copy
import pickle

import numpy as np
import pytest
from learn.partly_labeled import blobs
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate

import cvxssl
from cvxssl import methods

X, Y, _ = blobs(n_unlabeled=12)
ESTIMATORS = [
    cvxssl.PessimisticClassifier(exact=True),
    cvxssl.PessimisticOrdinalClassifier(),
    GridSearchCV(cvxssl.PessimisticClassifier(), {"alpha": [1]}, cv=cvxssl.LabeledKFold(2)),
    *(getattr(methods, name)() for name in methods.__all__),
]


def cells_in(thing):
    """NumPy's floats are little-endian, and pickle's own big-endian."""
    data = pickle.dumps(thing)
    return [cell for cell in X.ravel() if cell.tobytes() in data or cell.tobytes()[::-1] in data]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_a_pickle_holds_no_cell_and_predicts_alike(estimator, form):
    fit = clone(estimator).fit(form(X), Y)
    assert not cells_in(fit)
    assert pickle.loads(pickle.dumps(fit)).decision_function(X).tolist() == fit.decision_function(X).tolist()


def test_the_proof_must_be_saved_before_pickling_but_copies_keep_it(tmp_path):
    fit = cvxssl.PessimisticClassifier().fit(X, Y)
    assert len(cells_in(fit.solution_.certificate)) == X.size
    jobs = cross_validate(fit, X, Y, cv=cvxssl.LabeledKFold(2), return_estimator=True, n_jobs=2)
    for returned in (pickle.loads(pickle.dumps(fit)), jobs["estimator"][0]):
        certificate = returned.solution_.certificate
        for use in (lambda c: c.save(tmp_path / "proof.json"), lambda c: c.text(), cvxssl.verify):
            with pytest.raises(cvxssl.InputError, match="Save the proof before pickling"):
                use(certificate)
    assert not list(tmp_path.iterdir())
    for kept in (fit, copy.copy(fit), copy.deepcopy(fit)):
        assert cvxssl.verify(kept.solution_.certificate, model=kept)
