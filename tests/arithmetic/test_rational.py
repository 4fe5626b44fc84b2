import numpy as np
from support import fractions

from cvxssl.arithmetic.rational import exact_sums, fraction


def test_sums_of_floats_of_all_sizes_are_exact():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((3, 500)) * 10.0 ** rng.integers(-300, 300, (3, 500))
    assert [fraction(x) for x in exact_sums(A).rationals().ravel()] == fractions(A).sum(1).tolist()
