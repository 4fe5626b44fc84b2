"""Change the checker in one place at a time, and list the changes that its tests do not notice.

    python tools/mutate_checker.py [FILE | FILE:LINE | FILE:FIRST-LAST ...]

FILE is one of cvxssl/checker, such as upper.py or expressions/planes.py; the default is all of them.
Each mutant runs in a forked process, against the tests that reach its line, the quickest first. Needs a POSIX system.
"""

import __future__

import ast
import copy
import inspect
import os
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

from cvxssl import checker

FOLDER = Path(checker.__file__).parent
TESTS = Path(__file__).parents[1] / "tests" / "checker"
OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
PAIRS = [("min", "max"), ("any", "all"), ("ZERO", "ONE"), ("low", "high"), ("bisect_left", "bisect_right")]
NAMES = {**dict(PAIRS), **{b: a for a, b in PAIRS}, "TWO": "ONE", "HALF": "ONE"}


def replaced(node, **fields):
    result = copy.copy(node)
    vars(result).update(fields)
    return result


def variants(node):
    match node:
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign():
            yield from (replaced(node, op=new()) for new in OPERATORS.get(type(node.op), []))
        case ast.Compare():
            for i, old in enumerate(node.ops):
                for new in OPERATORS[type(old)]:
                    yield replaced(node, ops=[*node.ops[:i], new(), *node.ops[i + 1 :]])
        case ast.UnaryOp():
            yield node.operand
        case ast.Constant(value=bool()):
            yield ast.Constant(not node.value)
        case ast.Constant(value=int()) if node.value <= 4:
            yield ast.Constant(node.value + 1)
        case ast.Name(id="up", ctx=ast.Load()):
            yield ast.UnaryOp(ast.Not(), node)
        case ast.Name(ctx=ast.Load()) if node.id in NAMES:
            yield replaced(node, id=NAMES[node.id])
        case ast.Call(func=ast.Name(id="abs" | "nonnegative")):
            yield node.args[0]
        case ast.If() | ast.IfExp():
            yield from (replaced(node, test=ast.Constant(value)) for value in (True, False))
    if isinstance(node, ast.BoolOp):
        yield from node.values
    if isinstance(node, ast.AugAssign | ast.Raise) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        yield ast.Pass()


def mutants(node):
    """(old node, new node, the tree with that change). Types and the counts of work are left alone."""
    if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("spend"):
        return
    yield from ((node, new, new) for new in variants(node))
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns"):
            continue
        if isinstance(value, ast.AST):
            for old, new, tree in mutants(value):
                yield old, new, replaced(node, **{field: tree})
        elif isinstance(value, list):
            for i, child in enumerate(value):
                if isinstance(child, ast.AST):
                    for old, new, tree in mutants(child):
                        yield old, new, replaced(node, **{field: [*value[:i], tree, *value[i + 1 :]]})


def statements():
    """(module, statement) for the whole checker, each module after those that it imports.

    Running them all again in this order carries a change to every module that imported the changed name.
    """
    modules = {}
    for path in sorted(FOLDER.rglob("*.py")):
        if path.stem != "__main__":
            parts = path.relative_to(FOLDER).with_suffix("").parts
            name = ".".join([checker.__name__, *parts]).removesuffix(".__init__")
            modules[name] = import_module(name)
    bodies = {name: ast.parse(Path(module.__file__).read_bytes()).body for name, module in modules.items()}

    def imports(name):
        for node in bodies[name]:
            if isinstance(node, ast.ImportFrom) and node.level:
                source = resolve_name("." * node.level + (node.module or ""), modules[name].__package__)
                for alias in node.names:
                    inner = f"{source}.{alias.name}"
                    yield inner if inner in modules else source

    for name in TopologicalSorter({name: list(imports(name)) for name in modules}).static_order():
        for statement in bodies[name]:
            yield modules[name], statement


def compiled(module, statement):
    tree = ast.fix_missing_locations(ast.Module([statement], []))
    return compile(tree, module.__file__, "exec", flags=__future__.annotations.compiler_flag), vars(module)


def run(item):
    """A test without pytest's own machinery, which is too slow for this."""
    arguments = getattr(getattr(item, "callspec", None), "params", {})
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        if "precision_and_budget" in item.fixturenames:
            stack.enter_context(contextmanager(inspect.unwrap(item.module.precision_and_budget))())
        if "monkeypatch" in item.fixturenames:
            arguments = arguments | {"monkeypatch": patch}
        item.obj(**arguments)


def profile(test):
    """The seconds that a test takes, and the checker's lines that it reaches."""
    lines = set()

    def trace(frame, event, argument):
        if frame.f_code.co_filename.startswith(str(FOLDER)):
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return trace

    sys.settrace(trace)
    test()
    sys.settrace(None)
    start = time.perf_counter()
    test()
    return time.perf_counter() - start, lines


def first_failure(code, tests):
    """The place of the first test that fails, -1 for a crash or a hang, or None."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        place = -1
        try:
            signal.alarm(20)
            for statement, namespace in code:
                exec(statement, namespace)
            for test in tests:
                place += 1
                test()
            place = None
        finally:
            os.write(writer, repr(place).encode())
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader) as pipe:
        return ast.literal_eval(pipe.read() or "-1")


class Mutation:
    def __init__(self, places):
        self.lines = set()
        for place in places or map(str, FOLDER.rglob("*.py")):
            name, _, lines = place.partition(":")
            path = FOLDER / name if (FOLDER / name).is_file() else Path(name).resolve()
            if not (path.is_file() and path.is_relative_to(FOLDER)):
                sys.exit(f"{name} is not a file of {FOLDER}")
            ends = list(map(int, (lines or "1-9999").split("-")))
            self.lines |= {(str(path), line) for line in range(ends[0], ends[-1] + 1)}

    def pytest_runtestloop(self, session):
        tests = [partial(run, item) for item in session.items if "tmp_path" not in item.fixturenames]
        seconds = {}
        reached = {}
        for test in tests:
            seconds[test], reached[test] = profile(test)
        body = list(statements())
        code = [compiled(module, statement) for module, statement in body]
        assert first_failure(code, tests) is None
        count = 0
        survivors = 0
        for place, (module, statement) in enumerate(body):
            if getattr(statement, "name", "") in ("verify", "main"):
                continue  # They only open the file, and their tests need real files.
            kills = Counter()
            for old, new, tree in mutants(statement):
                line = (module.__file__, old.lineno)
                if line not in self.lines:
                    continue
                chosen = [test for test in tests if line in reached[test]]
                if not chosen or isinstance(statement, ast.Assign):
                    chosen = list(tests)
                chosen.sort(key=lambda test: (-kills[test], seconds[test]))
                failure = first_failure([*code[:place], compiled(module, tree), *code[place + 1 :]], chosen)
                count += 1
                if failure is None:
                    survivors += 1
                    report(module, old, new)
                else:
                    kills[chosen[failure]] += 1
        print(f"{count} mutants, {survivors} survived")
        return True


def report(module, old, new):
    where = f"{Path(module.__file__).relative_to(FOLDER)}:{old.lineno}:{old.col_offset}"
    before = ast.unparse(old).splitlines()[0][:70]
    after = ast.unparse(new).splitlines()[0][:70]
    print(f"{where}  {before}  ->  {after}", flush=True)


if __name__ == "__main__":
    sys.exit(pytest.main(["-qs", "--assert=plain", "-p", "no:cacheprovider", str(TESTS)], [Mutation(sys.argv[1:])]))
