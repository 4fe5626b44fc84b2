"""Type checkers and editors see the public names, although Python loads them on first use."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import cvxssl

ROOT = Path(__file__).resolve().parents[1]
#: A user's script. A comment holds a part of what mypy must say of its line; of the other lines it must say nothing.
SCRIPT = """\
import cvxssl
from cvxssl import Problem

X = [[-1.0], [1.0]]
y = [-1, 1]
solution = Problem(X, y, loss="hinge", penalty=cvxssl.L2(1)).solve()
reveal_type(solution.lower)  # float"
reveal_type(solution.model)  # LinearModel"
reveal_type(cvxssl.consistency.is_calibrated("hinge"))  # bool"
cvxssl.Problm  # has no attribute "Problm"
Problem(X, y, los="hinge")  # Unexpected keyword argument "los"
solution.uper  # has no attribute "uper"
cvxssl.methods.SelfLearnin  # has no attribute "SelfLearnin"
cvxssl.plots.boundary  # has no attribute "boundary"
cvxssl.consistency.analyse  # has no attribute "analyse"
"""


def test_mypy_finds_the_slips_in_a_users_script(tmp_path):
    pytest.importorskip("mypy", reason="mypy is not installed")
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    # In the project's folder, mypy shares its cache with the check of the package.
    done = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, encoding="utf-8")
    said = {}
    for number, message in re.findall(r"script\.py:(\d+): (.*)", done.stdout):
        said.setdefault(int(number), message)
    expected = {number: line.split("# ")[1] for number, line in enumerate(SCRIPT.splitlines(), 1) if "# " in line}
    assert said.keys() == expected.keys(), done.stdout + done.stderr
    for number, part in expected.items():
        assert part in said[number]


def test_type_checkers_see_the_names_that_python_loads():
    source = ast.parse(Path(cvxssl.__file__).read_text("utf-8"))
    (branch,) = [node for node in source.body if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"]
    homes = {alias.asname: statement.module for statement in branch.body for alias in statement.names}
    assert sorted(homes) == cvxssl.__all__
    for name, home in homes.items():
        assert getattr(cvxssl, name) is getattr(import_module(home), name)


@pytest.mark.parametrize("module", ["cvxssl", "cvxssl.checker"])
def test_help_loads_neither_numpy_nor_cvxpy(module):
    command = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    loaded = set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "cvxssl" in loaded
    assert not loaded & {"numpy", "cvxpy"}
