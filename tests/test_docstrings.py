"""The examples in the docstrings of the public names run, and print what they show."""

import doctest
import inspect

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pytest

import cvxssl


def public_objects(module):
    """Each public name, followed by those of a module and by the methods and properties that a class has from us."""
    for name in module.__all__:
        thing = getattr(module, name)
        full_name = f"{module.__name__}.{name}"
        yield full_name, thing
        if inspect.ismodule(thing):
            yield from public_objects(thing)
        if inspect.isclass(thing):
            yield from public_members(full_name, thing)


def public_members(full_name, kind):
    for base in kind.__mro__:
        if not base.__module__.startswith("cvxssl"):
            continue
        for name, member in vars(base).items():
            is_ours = not getattr(member, "__module__", "").startswith("sklearn")
            if is_ours and not name.startswith("_") and hasattr(member, "__get__"):
                yield f"{full_name}.{name}", member


def docstrings_with_examples():
    """A docstring that several classes inherit is listed once."""
    names = {}
    for name, thing in public_objects(cvxssl):
        if ">>>" in (thing.__doc__ or ""):
            names.setdefault(thing.__doc__, name)
    return {name: docstring for docstring, name in names.items()}


DOCSTRINGS = docstrings_with_examples()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    plt.switch_backend("Agg")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("name", DOCSTRINGS)
def test_the_examples_print_what_they_show(name, scratch):
    scope = {"np": np, "cp": cp, "cvxssl": cvxssl}
    examples = doctest.DocTestParser().get_doctest(DOCSTRINGS[name], scope, name, None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failures = []
    outcome = runner.run(examples, out=failures.append)
    assert outcome.attempted
    assert not outcome.failed, "".join(failures)


def test_the_search_reaches_submodules_and_inherited_methods():
    names = {name for name, _ in public_objects(cvxssl)}
    assert names >= {"cvxssl.Problem.audit", "cvxssl.ClassShare.from_prevalence", "cvxssl.methods.S4VM.predict"}
    assert "cvxssl.Solution" in DOCSTRINGS
