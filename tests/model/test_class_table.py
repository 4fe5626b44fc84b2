"""A table of counts admits exactly the labelings whose own table is within its tolerance."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

import cvxssl
from cvxssl import ClassCount, ClassTable, InputError
from cvxssl.api.base import formulation_of

X = np.array([[-1.0], [0.5], [1.0]])
X_UNLABELED = np.array([[-2.0], [-1.5], [0.1], [0.4], [2.0], [3.0]])
GROUPS = np.array(["north", "north", "north", "south", "south", "south"])
TRUTH = np.array(["a", "b", "b", "c", "c", "b"])
COUNTS = pd.crosstab(GROUPS, TRUTH, rownames=["ward"])
EVERY_LABELING = np.array(list(itertools.product(range(3), repeat=6)))


def knowing(*knowledge):
    return cvxssl.Problem(X, ["a", "b", "c"], X_UNLABELED, penalty=cvxssl.L2(1), knowledge=knowledge)


def admitted(*knowledge):
    polytope = formulation_of(knowing(*knowledge)).engine.labelings.knowledge
    q = np.eye(3)[EVERY_LABELING].reshape(len(EVERY_LABELING), -1)
    return (q @ polytope.G.T <= polytope.h).all(1)


def within(tolerance, rows, counts):
    """Whether each labeling has about these counts of the first classes in these rows."""
    found = np.eye(3)[EVERY_LABELING[:, rows]].sum(1)[:, : len(counts)]
    return (np.abs(found - counts) <= tolerance).all(1)


@pytest.mark.parametrize("tolerance", [0, 1, 2, 10**30])
def test_it_admits_the_labelings_within_the_tolerance(tolerance):
    expected = within(tolerance, [0, 1, 2], [1, 2, 0]) & within(tolerance, [3, 4, 5], [0, 1, 2])
    assert (admitted(ClassTable(GROUPS, COUNTS, tolerance)) == expected).all()


def test_tables_may_overlap():
    sides = [0, 1, 0, 1, 0, 1]
    expected = admitted(ClassTable(GROUPS, COUNTS)) & within(0, [0, 2, 4], [1, 1, 1])
    assert (
        admitted(ClassTable(GROUPS, COUNTS), ClassTable(sides, pd.crosstab(np.array(sides), TRUTH))) == expected
    ).all()


def test_a_row_without_a_group_is_free():
    groups = pd.Series(["north", "north", None, "south", np.nan, "south"])
    expected = within(0, [0, 1], [1, 1, 0]) & within(0, [3, 5], [0, 1, 1])
    assert (admitted(ClassTable(groups, pd.crosstab(groups, TRUTH))) == expected).all()


@pytest.mark.parametrize("tolerance", [0, 1])
def test_nothing_is_assumed_of_a_class_that_the_table_lacks(tolerance):
    counts = pd.DataFrame({"a": [3], "b": [3]}, index=[7])
    assert (admitted(ClassTable([7] * 6, counts, tolerance)) == within(tolerance, list(range(6)), [3, 3])).all()


@pytest.mark.parametrize(
    "counts",
    [
        COUNTS.iloc[::-1, ::-1],
        COUNTS.astype(float),
        COUNTS.astype("Int64"),
        pd.crosstab(GROUPS, TRUTH, margins=True),
        pd.crosstab(GROUPS, TRUTH, margins=True, margins_name="Grand Total"),
        COUNTS.reindex(["east", "north", "south"], fill_value=0),
    ],
)
def test_other_forms_of_the_table_state_the_same_problem(counts):
    assert knowing(ClassTable(GROUPS, counts)).fingerprint == knowing(ClassTable(GROUPS, COUNTS)).fingerprint


@pytest.mark.parametrize(
    "groups",
    [
        pd.Series([1, 1, 1, 2, 2, 2]),
        pd.Series(["Total"] * 3 + ["All"] * 3),
        pd.Series([True] * 3 + [False] * 3),
        pd.cut(np.arange(6), 2),
        pd.Series(pd.to_datetime(["2020-01-01"] * 3 + ["2021-01-01"] * 3)),
    ],
)
def test_groups_may_be_of_any_type(groups):
    table = ClassTable(groups, pd.crosstab(groups, TRUTH))
    assert knowing(table).fingerprint == knowing(ClassTable(GROUPS, COUNTS)).fingerprint


def changed(value):
    counts = COUNTS.astype(object)
    counts.loc["south", "b"] = value
    return counts


@pytest.mark.parametrize(
    ("groups", "counts", "message"),
    [
        (GROUPS, changed(-1), "group 'south' and the class 'b' must be a whole number, zero or more, not -1"),
        (GROUPS, changed(0.5), "group 'south' and the class 'b' must be a whole number"),
        (GROUPS, changed(np.nan), "group 'south' and the class 'b' must be a finite number"),
        (GROUPS, changed("<5"), "group 'south' and the class 'b' must be a finite number"),
        (GROUPS, changed(2), "group 'south' sum to 4, but it has 3 unlabeled rows"),
        (GROUPS, COUNTS[["a", "b"]], "group 'south' sum to 1, but it has 3"),
        (GROUPS, COUNTS.rename(index={"south": "west"}), "the group 'west', but no unlabeled row has"),
        (GROUPS, COUNTS.drop("south"), "no row for the group 'south', which has 3"),
        (GROUPS, COUNTS.rename(columns={"c": "d"}), "column 'd' is not among the classes 'a', 'b', 'c'"),
        (GROUPS, pd.concat([COUNTS, COUNTS[1:]]), "the group 'south' twice"),
        (GROUPS, COUNTS.rename(columns={"c": "b"}), "the class 'b' twice"),
        (GROUPS, COUNTS.set_axis(["north", None]), "group of the table has no name"),
        (GROUPS, COUNTS.to_numpy(), "must be a pandas frame"),
        (GROUPS[1:], COUNTS, "groups has 5 values, but there are 6 unlabeled rows"),
        ([None] * 6, COUNTS, "no unlabeled row has a group"),
        (["01"] * 3 + ["02"] * 3, COUNTS.set_axis([1, 2]), "the group 1, but .* Their groups are '01', '02'"),
    ],
)
def test_an_error_names_the_cell(groups, counts, message):
    with pytest.raises(InputError, match=message):
        knowing(ClassTable(groups, counts))


def test_a_conflict_names_the_table():
    with pytest.raises(InputError, match=r"in conflict: knowledge\[0\]: a table counts"):
        knowing(ClassTable(GROUPS, COUNTS), ClassCount("a", 2, 6))


@pytest.mark.parametrize("tolerance", [0, 1])
def test_the_fit_is_that_of_the_same_counts_and_verifies(tolerance):
    problem = knowing(ClassTable(GROUPS, COUNTS, tolerance))
    solution = problem.solve()
    counts = [
        ClassCount(label, max(count - tolerance, 0), count + tolerance, rows=group == GROUPS)
        for (group, label), count in COUNTS.stack().items()
    ]
    assert solution.upper == pytest.approx(knowing(*counts).solve().upper, rel=1e-8)
    assert solution.improved
    assert "  - a table counts the classes of 6 unlabeled rows in 2 groups by 'ward', e" in str(solution)
    assert cvxssl.verify(solution.certificate, problem, solution.model)


@pytest.mark.parametrize(
    ("key", "value"),
    [("high", [[3, 3, 3]] * 2), ("groups", [0, 0, 0, 1, 1, None]), ("groups", [0, 0, 0, 1, 1, 2]), ("low", [[0] * 3])],
)
def test_the_checker_reads_the_table(key, value, tmp_path):
    document = json.loads(knowing(ClassTable(GROUPS, COUNTS)).solve().certificate.text())
    document["problem"]["knowledge"][0][key] = value
    (tmp_path / "proof.json").write_text(json.dumps(document))
    assert not cvxssl.verify(tmp_path / "proof.json").valid


@pytest.mark.parametrize("groups", [GROUPS, ["west", *GROUPS, "north", "north"]])
def test_an_estimator_takes_a_group_for_the_unlabeled_rows_or_for_all(groups):
    rows = np.vstack([X[:1], X_UNLABELED, X[1:]])
    y = np.array(["a", *[None] * 6, "b", "c"])
    fitted = cvxssl.PessimisticClassifier().fit(rows, y, knowledge=ClassTable(groups, COUNTS))
    assert fitted.solution_.upper == pytest.approx(knowing(ClassTable(GROUPS, COUNTS)).solve().upper)
