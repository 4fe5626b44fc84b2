"""A report with no gain advises only what the manual measures as helpful, in the caller's words."""

import cvxpy as cp
import numpy as np
from support import generated, words

import cvxssl
from cvxssl.cli import main


def test_python_gets_pythons_names():
    w = cp.Variable(1, name="w")
    game = cvxssl.Game(cp.sum_squares(w), [cp.square(w - 1), cp.square(w + 1)])
    problem = generated(0).but(loss="hinge").problem()
    for answer in (game.solve(), problem.solve(), problem.membership()):
        assert "ClassShare" in words(answer) and "--" not in words(answer) and "cross-validation" not in words(answer)


def test_the_command_gets_flags(tmp_path, capsys):
    rows = [f"{x},{label}" for x, label in zip(np.arange(8.0), "aabb" + " " * 4, strict=True)]
    (tmp_path / "data.csv").write_text("\n".join(["x,label", *rows]))
    assert main(["fit", str(tmp_path / "data.csv"), "--loss", "hinge"]) == 0
    report = capsys.readouterr().out
    assert "--share" in report and "ClassShare" not in report and "auto" not in report
