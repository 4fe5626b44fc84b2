"""Install the lowest versions that pyproject.toml allows into a temporary environment, and try cvxssl there.

Run it with the oldest supported Python, since old releases have no wheels for a new one.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TABLE = "a,b,label\n-1,0,no\n0.2,-0.8,no\n1,0.5,yes\n0.1,0.3,yes\n-6,1,\n5,4,\n6,-1,\n-5,-3,\n"


def lowest() -> list[str]:
    """The requirements, those for plots included, each pinned to its floor."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["plot"]
    return [requirement.replace(">=", "==", 1) for requirement in requirements]


def command(*arguments: str) -> str:
    print("cvxssl", *arguments, flush=True)
    return subprocess.check_output([sys.executable, "-m", "cvxssl", *arguments], text=True)


def try_out() -> None:
    """This part runs in the new environment."""
    import cvxpy as cp

    import cvxssl

    command("demo")
    Path("data.csv").write_text(TABLE)
    fit = ["fit", "data.csv", "--json"]
    assert json.loads(command(*fit, "--certificate", "proof.json"))["status"] == "improved"
    command("verify", "proof.json")
    for solver in ["CLARABEL", "SCS", "HIGHS"] + ["ECOS"] * bool(find_spec("ecos")):
        # The output is no JSON if a solver prints, as some versions of HiGHS do for the hinge loss.
        hinge = json.loads(command(*fit, "--solver", solver, "--loss", "hinge", "--share", "yes=1:1"))
        assert hinge["status"] == "improved"

    print("a knowledge function with three dimensions, and a picture", flush=True)
    rows = [[-1.0], [1.0]], [0, 1], [[-4.0], [3.0], [5.0], [6.0]]
    by_function = cvxssl.Problem(*rows, knowledge=lambda q: cp.sum(cp.reshape(q, (2, 2, 2), order="C")[0, :, 1]) == 1)
    by_count = cvxssl.Problem(*rows, knowledge=cvxssl.ClassCount(1, 1, 1, rows=[0, 1]))
    assert abs(by_function.solve().upper - by_count.solve().upper) < 1e-6
    cvxssl.plots.constraint_set(by_count).figure.savefig("weights.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(Path(folder, "venv"), with_pip=True)
        python = Path(folder, "venv", "Scripts" if sys.platform == "win32" else "bin", "python")
        print("Installing", *(pin.partition(";")[0] for pin in lowest()), flush=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", "pytest", *lowest()], check=True)
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([python, Path(__file__).resolve(), "--installed"], cwd=folder, env=environment, check=True)
        # CVXPY changes its atoms between releases, so their rules are tested on the oldest one too.
        # So are the formats that rest on Arrow, openpyxl and CleverCSV.
        tests = ["tests/expressions", "tests/tables/formats"]
        subprocess.run([python, "-m", "pytest", "-q", *tests], cwd=ROOT, env=environment, check=True)
    print("The lowest versions work.")


if __name__ == "__main__":
    try_out() if sys.argv[1:] == ["--installed"] else main()
