"""The gain against the width of a share interval, compared with a fresh problem for each interval."""

import functools
import pickle
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import generated, words

import cvxssl
from cvxssl import ClassCount, ClassShare, gain_curve

CASE = generated(4, n_unlabeled=20, loss="logistic", spread=0.5)
pytestmark = pytest.mark.filterwarnings("ignore:The labeled rows contradict")


@functools.cache
def curve_of(share):
    """On 17 rows, whose shares have no short decimals."""
    return gain_curve(CASE.problem(), 1, share, [0], rows=range(17))


@pytest.mark.parametrize(("share", "rows"), [(1, None), (0.2, range(10, 20))])
def test_the_curve_is_what_separate_fits_prove(share, rows):
    known = cvxssl.SameLabel(0, 1)
    problem = CASE.problem(known)
    before = problem.fingerprint
    curve = gain_curve(problem, 1, share, rows=rows)
    assert problem.fingerprint == before and not problem.solve().improved
    for width, (low, high), gain in zip(curve.widths, curve.counts, curve.gains, strict=True):
        interval = ClassShare(1, max(share - width / 2, 0), min(share + width / 2, 1), rows)
        solution = CASE.problem(known, interval).solve()
        assert gain == solution.guaranteed_gain
        assert f"between {low} and {high} of" in words(solution) or f"exactly {high} of" in words(solution)
    assert curve.widths[0] == 0 and (np.diff(curve.gains) <= 1e-9).all() and curve.gains[-1] == 0 < curve.gains[-2]

    widest = curve.widest
    assert CASE.problem(known, widest).solve().improved
    assert CASE.problem(known, ClassCount(1, *curve.widest_counts, rows)).solve().improved
    wider = ClassShare(1, max(widest.low - 1e-9, 0), min(widest.high + 1e-9, 1), rows)
    assert not CASE.problem(known, wider).solve().improved
    assert "{} to {} rows".format(*curve.widest_counts) in words(curve)
    assert "holds only if" in words(curve) and "rows 0 and 1 have the same label" in words(curve)


def test_given_widths_do_not_change_the_widest_interval():
    problem = CASE.problem()
    curve = gain_curve(problem, -1, 0.15, [5, 0.1, 0])
    assert curve.widths.tolist() == [0, 0.1, 5] and curve.counts.tolist() == [[3, 3], [2, 4], [0, 20]]
    assert curve.widest == gain_curve(problem, -1, 0.15).widest
    assert str(pickle.loads(pickle.dumps(curve))) == str(curve)


def test_the_baselines_own_expected_share_gives_no_gain():
    problem = CASE.problem()
    share = np.mean(1 / (1 + np.exp(-problem.supervised().decision_function(CASE.unlabeled))))
    curve = gain_curve(problem, 1, share, [0, 0.5])
    assert curve.widest is None and curve.widest_counts is None and not curve.gains.any()
    assert "No gain is proved" in words(curve)


def test_a_gain_that_needs_no_knowledge_survives_every_width():
    problem = generated(4).problem()
    curve = gain_curve(problem, 1, 0.25, [2])
    assert curve.widest_counts == (0, 12) and "whatever the share" in words(curve)
    assert curve.gains[-1] == pytest.approx(problem.solve().guaranteed_gain)


def test_the_plot_shows_the_curve_and_keeps_a_label_as_text():
    label = r"$\oops$"
    problem = cvxssl.Problem(CASE.X, np.where(CASE.y > 0, label, "no"), CASE.unlabeled, loss="hinge")
    curve, figure = gain_curve(problem, label, 0.9, [0, 0.2]), Figure()
    ax = figure.subplots()
    assert curve.plot(ax) is ax
    figure.draw_without_rendering()
    assert ax.lines[0].get_xydata().tolist() == np.c_[curve.widths, curve.gains].tolist()
    assert ax.get_xlabel().replace(r"\$", "$").endswith(label)


def test_plots_that_share_a_scale_show_both_curves_from_zero():
    panels = Figure().subplots(1, 2, sharey=True)
    curve = curve_of(1)
    replace(curve, gains=curve.gains / 2).plot(panels[0])
    curve.plot(panels[1])
    low, high = panels[0].get_ylim()
    assert low == 0 < curve.gains[0] < high


def test_a_plot_without_matplotlib_says_what_to_install(monkeypatch):
    curve = curve_of(1)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(cvxssl.CvxsslError, match="pip install matplotlib"):
        curve.plot()


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: gain_curve(CASE.problem(), "ill", 0.5), "not among the classes"),
        (lambda: gain_curve(CASE.problem(), 1, 37), "<= 1"),
        (lambda: gain_curve(CASE.problem(), 1, 0.5, [-0.1]), "negative"),
        (lambda: gain_curve(CASE.problem(), 1, 0.5, []), "one or more"),
        (lambda: gain_curve(CASE.problem(ClassCount(1, 0, 2)), 1, 0.5), "conflict"),
        (lambda: gain_curve(CASE.but(unlabeled=None).problem(), 1, 0.5), "no unlabeled row"),
        (lambda: gain_curve(CASE.problem().solve(), 1, 0.5), "takes a Problem"),
    ],
)
def test_bad_input_is_refused(ask, cause):
    with pytest.raises(cvxssl.InputError, match=cause):
        ask()


@pytest.mark.parametrize("share", [0.12, 1])
def test_the_printed_interval_has_the_gain(share):
    curve = curve_of(share)
    low, high = map(float, re.search(r"rows at (\S+) to (\S+),", words(curve)).groups())
    assert CASE.problem(ClassShare(1, low, high, range(17))).solve().improved


def test_a_supplied_baselines_own_error_is_reported():
    poor = cvxssl.LinearModel(np.zeros(CASE.X.shape[1]))
    problem = cvxssl.Problem(CASE.X, CASE.y, CASE.unlabeled, penalty=cvxssl.L2(1), baseline=poor)
    excess = float(re.search(r"at most (\S+) worse", words(gain_curve(problem, 1, 0.5, 0, rows=[0, 1])))[1])
    assert excess == pytest.approx(problem.risk(poor) - problem.risk(problem.supervised()), rel=1e-4)
