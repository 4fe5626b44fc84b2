"""Malformed and oversized files, the report, the fingerprint, and the checker on its own."""

import ast
import dataclasses
import hashlib
import json
import os
import shutil
import struct
import subprocess
import sys
import time
from fractions import Fraction as F
from pathlib import Path

import pytest
from checker import by_hand as h
from checker.by_hand import YES, accepted, count, edit, encode, judge, problem, rejected, weights

from cvxssl import checker
from cvxssl.checker import files, limits

TEXT = encode(h.FIT)
FOLDER = Path(checker.__file__).parent


def malformed(node, path=""):
    """Changes that each break the shape of one value."""
    if path:
        yield {path: "?"}
    if isinstance(node, dict):
        yield {f"{path}.extra".lstrip("."): None}
        for key, value in node.items():
            yield {f"{path}.{key}".lstrip("."): ...}
            yield from malformed(value, f"{path}.{key}".lstrip("."))
    elif isinstance(node, list) and node:
        yield from malformed(node[-1], f"{path}.{len(node) - 1}")
        if not path.endswith(("knowledge", "rows", "candidates", "3.labels")):
            yield {path: [*node, node[-1]]}


@pytest.mark.parametrize(
    "name", ["KNOWN", "TIE", "CUSTOM", "TWINS", "PENALISED", "NON_MEMBER", "LOGISTIC", "STATEMENTS"]
)
def test_every_value_that_is_read_must_have_its_shape(name):
    certificate = edit(h.TRUE[name], {})
    for changes in malformed(certificate):
        ((path, value),) = changes.items()
        unread = name == "TIE" and path == "proof.multipliers"
        unread |= path.startswith("proof") and path.count(".") == 1 and certificate["proof"].get(path[6:], 0) is None
        if not (value == "?" and (unread or "classes" in path)):
            verdict = judge(edit(certificate, changes))
            assert not verdict.valid, changes
            assert "checker failed" not in verdict.reason, changes


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "not complete JSON"),
        (TEXT[:-20], "not complete JSON"),
        (TEXT + b"x", "not complete JSON"),
        (TEXT.decode().encode("utf-16"), "not complete JSON"),
        (b"[]", "not a certificate"),
        (b"[" * 200_000, "nested too deeply"),
        (b'{"a":' * 200_000, "nested too deeply"),
        (b"[" * (limits.MAX_ENTRIES + 1), "more values than the limit"),
        (TEXT.replace(b'"version": 1', b'"version": 1, "version": 1'), "appears twice"),
        *[
            (TEXT.replace(b'"l1": 0', b'"l1": ' + x), "not finite")
            for x in (b"NaN", b"-Infinity", b"1e999", b"9" * 9999)
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_invalid(data, reason):
    verdict = checker.verify_bytes(data)
    assert (verdict.valid, verdict.claim, verdict.assumptions, verdict.fingerprint) == (False, "", (), "")
    assert reason in verdict.reason
    assert str(verdict) == f"Invalid certificate: {verdict.reason}."
    assert not verdict


def test_a_byte_order_mark_is_allowed():
    assert checker.verify_bytes(b"\xef\xbb\xbf" + TEXT)


def test_a_json_number_is_the_nearest_double():
    accepted(edit(h.SUPPLIED, {"problem.baseline": weights(1)}))
    stated = problem([1], [1], [], baseline=weights(2**53 + 1))
    accepted(h.fit(stated, weights(F(2**53)), weights(F(2**53)), 0))
    rejected(h.fit(stated, weights(F(2**53 + 1)), weights(F(2**53 + 1)), 0), "not the supplied one")


def test_a_failure_of_the_checker_is_not_a_proof():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "check", lambda certificate: 1 / 0)
        rejected(h.FIT, "the checker failed with ZeroDivisionError")


@pytest.mark.parametrize(
    ("limit", "size", "name", "reason"),
    [
        ("MAX_BYTES", len(TEXT), "FIT", "larger than the limit"),
        ("MAX_ROWS", 2, "FIT", "more rows"),
        ("MAX_CELLS", 8, "TIE", "more cells"),
        ("MAX_CLASSES", 3, "TIE", "number of classes"),
        ("MAX_KNOTS", 1, "CUSTOM", "more knots"),
        ("MAX_EXACT_WEIGHTS", 3, "TIE", "exact part is larger"),
        ("MAX_EXACT_ROWS", 2, "FIT", "exact part is larger"),
        ("MAX_BOX_WEIGHTS", 2, "TWINS", "more weights"),
    ],
)
def test_a_limit_is_inclusive(limit, size, name, reason):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, limit, size)
        accepted(h.TRUE[name])
        patch.setattr(limits, limit, size - 1)
        rejected(h.TRUE[name], reason)


def test_the_published_limits():
    assert (checker.MAX_ROWS, checker.MAX_CELLS, limits.MAX_CLASSES) == (100_000, 2_000_000, 256)
    assert checker.MAX_BYTES == 256 * 2**20


def test_limits_on_entries():
    statements = h.knowing([count(0, 0, 50)] * 9, [YES] * 50)
    moves = edit(h.INTERIOR, {"problem.unlabeled": [[0.5]] * 40, "problem.unlabeled_weight": [1] * 40})
    moves["problem"] |= {"classes": ["a"] * 32, "surrogate": "one_vs_rest", "unlabeled_weight": [0] * 40}
    proof = h.interior([[1] + [0] * 31] * 40, [[[i, 0, 0] for i in range(40)]] * 32, [], [])
    moves = h.membership(moves["problem"], True, {"membership": proof}, model=h.scores(*[0] * 32))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_ENTRIES", 899)
        rejected(statements, "knowledge has more entries")
        patch.setattr(limits, "MAX_ENTRIES", 9_999)
        rejected(moves, "moves have more entries")


def test_limits_on_long_numbers():
    long = F(1, 2**limits.MAX_BITS - 1)
    rejected(edit(h.FIT, {"claim.upper": long / 2}), "number longer than the limit")
    rejected(edit(h.FIT, {"claim.upper": -2 / long}), "number longer than the limit")
    rejected(edit(h.FIT, {"problem.l2": F(1, 2**limits.MAX_SETTING_BITS)}), "number longer than the limit")
    many = problem([1] * 10_000, [1] * 10_000, [])
    rejected(h.fit(many, weights(long), weights(0), 0), "table is larger")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_BITS", 1_000)
        row = [F(1, 2**999 + 2 * i + 1) for i in range(9)]
        rejected(h.fit(problem([[1] * 9], [1], []), weights(*row), weights(*[0] * 9), 0), "result is longer")


def test_work_on_long_numbers_is_limited():
    certificate = h.fit(problem([1] * 3_000, [1] * 3_000, []), weights(F(3**20_000, 5**15_000)), weights(0), 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_STEPS", 2 * 10**7)
        rejected(certificate, "more work than the limit")
        accepted(h.FIT)


def test_a_path_that_cannot_be_read(tmp_path):
    paths = [tmp_path / "missing.json", tmp_path, None, 0, "a\0b", "x" * 9999]
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        paths.append(tmp_path / "pipe")
    for path in paths:
        assert checker.verify(path).reason.startswith("the file cannot be read")
        assert not checker.verify(path)


def test_an_enormous_file_is_refused_unread(tmp_path):
    with open(tmp_path / "large.json", "wb") as file:
        file.truncate(checker.MAX_BYTES + 1)
    start = time.process_time()
    verdict = checker.verify(tmp_path / "large.json")
    assert not verdict
    assert "larger than the limit" in verdict.reason
    assert time.process_time() - start < 0.1


def test_the_fingerprint_follows_the_format():
    stated = problem([[0, 1.5], [-0.0, 0]], [1, 0], [[2, 0]], labeled_weight=[0.5, -0.0], l2=1.0, classes=["é", "b"])
    rest = {key: value for key, value in stated.items() if "label" not in key}
    data = json.dumps(rest, sort_keys=True, separators=(",", ":")).encode()
    data += (
        struct.pack("<qqqd", 2, 1, 1, 1.5) + struct.pack("<qqqd", 1, 1, 0, 2) + struct.pack("<qqddd", 1, 0, 0.5, 0, 1)
    )
    assert accepted(h.membership(stated, None)).fingerprint == hashlib.sha256(data).hexdigest()


def test_the_report_of_a_fit():
    verdict = accepted(h.KNOWN)
    assert str(verdict).splitlines() == [
        "Valid certificate.",
        "The baseline is not shown to be the supervised fit, so the model may be worse than that fit.",
        "Data: 1 labeled and 1 unlabeled rows, 1 features, classes 'a', 'b'; binary surrogate, quadratic loss, "
        "l1 = 0, l2 = 0, no intercept.",
        "Under every labeling, the model's loss minus the baseline's is at most -1/20.",
        "The baseline is the one listed in the claim.",
        "Nothing is proved about how near the baseline is to a supervised fit.",
        "Against the baseline, every model's worst case is at least -1/20.",
        "Against the minimiser of the supervised loss that the proof lists (there may be others), the best worst case "
        "of any model is exactly -1/20; the exact model attains it.",
        "Labelings are those of the unlabeled rows, soft ones included, that meet the stated knowledge. A soft one "
        "need not be a mixture of hard ones that meet it, and may be all that bars a gain.",
        "The loss is the penalised surrogate loss on the given rows: nothing is proved about accuracy or new rows.",
        "The guarantee rests on the stated knowledge that between 1 and 2 of the 1 unlabeled rows have the label 'b' "
        "(stated with confidence 0.95).",
        f"Fingerprint: {verdict.fingerprint}",
    ]
    assert verdict
    with pytest.raises(dataclasses.FrozenInstanceError):
        verdict.valid = False


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("FIT", {}, "exceeds the least possible by at most 0."),
        ("FIT", {}, "Nothing is assumed about the labels"),
        ("FIT", {"claim.upper": -0.7999999999999999}, "at most -0.7999999999999999."),
        ("FIT", {"claim.lower": -1e300}, "at least -1e+300."),
        (
            "FIT",
            {"claim.upper": F(-(3**20_000), 3**20_001 + 1)},
            "between -0.3333333333333333333333333333333333333334 and -0.3333333333333333333333333333333333333333.",
        ),
        ("FIT", {"claim.lower": F(-(10**5000))}, "at least a fraction between -1.0"),
        ("SUPPLIED", {}, "the one supplied with the problem"),
        ("SUPPLIED", {}, "Against the supplied baseline, the best"),
        ("MEMBER", {}, "The model is the baseline."),
        ("MEMBER", {}, "holds for the minimiser of the supervised loss that the proof lists"),
        ("MEMBER", {"problem.baseline": weights(1)}, "holds for the baseline"),
        ("INTERIOR", {}, "holds for each minimiser of the supervised loss (one exists)"),
        ("LOGISTIC", {}, "(none is proved to exist), no model gains more than 0 "),
        ("NON_MEMBER", {}, "Membership fails for the minimiser"),
        ("NON_MEMBER", {"claim.gain_baseline": weights(0.5)}, "Against the weights listed as gain_baseline"),
        ("KINK", {}, "holds for the model listed in the claim"),
        ("BOX", {}, "left undecided"),
        ("BOX", {}, "soft ones included."),
        ("LINK", {"problem.surrogate": {"costs": [[0, 1, 2]] * 3}, "problem.loss": "hinge"}, "cost-matrix surrogate"),
        ("BOX", {"problem.unlabeled_weight": [2]}, "weighted rows"),
        ("CUSTOM", {}, "piecewise loss, l1 = 0, l2 = 0.25"),
        ("SOFTMAX", {}, "multinomial surrogate, l1"),
        ("INTERCEPT", {}, "with intercept"),
    ],
)
def test_the_report_says_what_was_proved(name, changes, words):
    assert words in str(accepted(edit(h.TRUE[name], changes)))


def test_the_assumptions_are_the_knowledge():
    assert accepted(h.FIT).assumptions == ()
    assert [
        line.removeprefix("The guarantee rests on the stated knowledge that ")
        for line in accepted(h.STATEMENTS).assumptions
    ] == [
        "between 1 and 1 of 2 listed unlabeled rows have the label 'b'.",
        "unlabeled rows 0 and 1 have the same label.",
        "unlabeled rows 1 and 2 have different labels.",
        "unlabeled row 2 has one of the labels 'a', 'c'.",
        "at most 1 of the 3 unlabeled rows differ from the predictions that the problem lists.",
        "the labels meet 1 linear inequalities that the problem lists.",
    ]


def test_many_statements_are_summarised():
    statements = [{"kind": "same", "rows": [0, 1]}] * 200 + [count(0, 0, 2, confidence=1)] * 10
    lines = accepted(h.knowing([*statements, count(0, 0, 2, confidence=0.5)], [YES, YES])).assumptions
    assert len(lines) == 22
    assert lines[-2].endswith("190 more statements of the kind 'same' hold, 200 in all.")
    assert lines[-1].endswith("1 more statements of the kind 'count' hold, 11 in all (least confidence stated: 0.5).")


def test_text_from_the_file_cannot_forge_a_line():
    forged = "b'\nValid certificate.\u2028\x1b[2K\ud800" + "x" * 9999
    for changes in ({"problem.classes.1": forged}, {"problem.loss": forged}):
        report = str(judge(edit(h.KNOWN, changes)))
        assert all(line.isascii() and line.isprintable() and len(line) < 400 for line in report.split("\n"))
        assert "\nValid" not in report


def run_bare(*arguments):
    """Python with nothing but its standard library."""
    return subprocess.run([sys.executable, "-I", "-S", "-B", *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["checker", "my checker-1.0", "json", "checker.py"])
def test_the_checker_runs_alone(tmp_path, name):
    lone = tmp_path / name
    if lone.suffix == ".py":
        assert run_bare("-m", "zipapp", FOLDER, "-o", lone).returncode == 0
    else:
        shutil.copytree(FOLDER, lone)
    (tmp_path / "true.json").write_bytes(TEXT)
    (tmp_path / "false.json").write_bytes(encode(edit(h.FIT, {"claim.upper": -1})))
    for names, status, words in [
        (["true.json"], 0, "Valid certificate."),
        (["false.json"], 1, "Invalid certificate: the worst case"),
        (["missing.json"], 2, "cannot be read"),
        ([], 2, "usage"),
        (["true.json", "false.json"], 2, "usage"),
    ]:
        result = run_bare(lone, *(tmp_path / name for name in names))
        assert result.returncode == status
        assert words in result.stdout + result.stderr
        assert checker.main([str(tmp_path / name) for name in names]) == status


def test_the_checker_runs_as_a_module(tmp_path):
    (tmp_path / "true.json").write_bytes(TEXT)
    command = [sys.executable, "-S", "-B", "-m", "cvxssl.checker", tmp_path / "true.json"]
    result = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{checker.verify_bytes(TEXT)}\n", "")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            for alias in node.names:
                name = (node.module or alias.name).replace(".", "/")
                yield path.parents[node.level - 1] / f"{name}.py"


def test_safety_rests_on_the_files_that_the_docstring_names():
    reached = [FOLDER / "upper.py", FOLDER / "linear" / "problem.py"]
    for path in reached:
        reached += set(imported_by(path)) - set(reached)
    table = checker.__doc__.split("rests on these files alone:")[1].split("\n\n")[1]
    named = {name for line in table.splitlines() for name in line.strip().split("  ")[0].split(", ")}
    assert {path.stem for path in reached} == named


def test_no_file_hides_a_module_of_the_standard_library():
    # A copied folder comes first on the path of the Python that runs it.
    assert not {path.stem for path in FOLDER.glob("[!_]*")} & sys.stdlib_module_names


def test_verify_needs_neither_numpy_nor_cvxpy(tmp_path):
    (tmp_path / "true.json").write_bytes(TEXT)
    script = """if True:
        import importlib.util, sys
        sys.path.insert(0, sys.argv[1])
        import cvxssl
        assert not importlib.util.find_spec("numpy") and cvxssl.verify(sys.argv[2])
        print(*sorted(name for name in sys.modules if "cvxssl" in name))
    """
    result = run_bare("-c", script, FOLDER.parents[1], tmp_path / "true.json")
    assert "cvxssl.checker" in result.stdout.split() and "cvxssl.api.problem" not in result.stdout.split(), (
        result.stderr
    )
