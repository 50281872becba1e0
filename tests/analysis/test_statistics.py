from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, fisher_exact

from workbench.analysis.statistics import Tries, cases_needed, chance_of_fall, difference_interval, sign_flip, wilson

counts = st.integers(0, 400)


def paired(fixed, broken, same=0):
    return np.repeat([1.0, -1.0, 0.0], [fixed, broken, same])


@given(counts, counts.filter(bool))
def test_wilson_agrees_with_scipy(passed, failed):
    n = passed + failed
    assert wilson(np.array(passed / n), np.array(n)) == pytest.approx(
        binomtest(passed, n).proportion_ci(method="wilson")
    )


@given(counts, counts.filter(bool), counts)
def test_at_one_repeat_the_test_is_exact_mcnemar(fixed, broken, same):
    assert sign_flip(paired(fixed, broken, same)) == pytest.approx(binomtest(fixed, fixed + broken).pvalue)


@given(st.lists(st.fractions(-9, 9, max_denominator=6), min_size=1, max_size=9))
def test_the_test_agrees_with_trying_every_sign(differences):
    flips = list(product([1, -1], repeat=len(differences)))
    sums = [abs(sum(map(Fraction.__mul__, differences, signs, strict=True))) for signs in flips]
    exact = sum(total >= abs(sum(differences)) for total in sums) / len(flips)
    assert sign_flip(np.array(differences, float)) == pytest.approx(exact)


def test_differences_with_no_common_step_still_get_the_exact_answer():
    differences = np.random.default_rng(0).normal(0.5, 1, 14)
    sums = np.array(list(product([1, -1], repeat=14))) @ differences
    assert sign_flip(differences) == pytest.approx(np.mean(abs(sums) >= abs(differences.sum()) - 1e-9), abs=1e-3)


def test_the_approximation_for_many_cases_is_close_to_exact():
    differences = np.concatenate([paired(215, 185), paired(110, 90) / 2])
    whole, half = np.arange(401)[:, None], np.arange(201)
    sums, chances = (2 * whole - 400) + (half - 100), binom.pmf(whole, 400, 0.5) * binom.pmf(half, 200, 0.5)
    assert sign_flip(differences) == pytest.approx(chances[abs(sums) >= 40].sum(), abs=0.005)


@settings(max_examples=300)
@given(st.sampled_from([(1, 1), (1, 5), (9, 9), (9, 18)]), st.data())
def test_the_interval_holds_the_difference_and_agrees_with_the_test(scale, data):
    span, steps = scale
    least = data.draw(st.integers(-steps, 0))
    differences = np.array(data.draw(st.lists(st.integers(least, steps), min_size=1, max_size=40))) * span / steps
    p = sign_flip(differences)
    low, high = difference_interval(differences, sizes := np.ones(len(differences)), span, p)
    assert -span <= low <= differences.mean() <= high <= span
    assert (low > 0 or high < 0) == (p < 0.05)
    assert difference_interval(-differences, sizes, span, p) == pytest.approx((-high, -low))


@given(*[st.integers(0, 12)] * 4)
def test_the_chance_of_one_cases_fall_is_fishers(a, b, c, d):
    exact = fisher_exact([[a, b], [c, d]], "greater").pvalue
    assert chance_of_fall([(Tries(a, a + b), Tries(c, c + d))]) == pytest.approx(exact, abs=1e-9)


@given(counts, counts, counts)
def test_the_chance_of_a_fall_at_one_try_each_is_binomial(fixed, broken, same):
    passed, failed = Tries(1, 1), Tries(0, 1)
    cases = [(failed, passed)] * fixed + [(passed, failed)] * broken + [(passed, passed)] * same
    assert chance_of_fall(cases) == pytest.approx(binom.cdf(fixed, fixed + broken, 0.5), abs=1e-9)


@pytest.mark.parametrize("seen", [(4, 1, 15), (3, 0, 17), (12, 8, 40)])
def test_the_cases_it_would_take_find_the_difference_usually_but_not_always(seen):
    needed, random = cases_needed(paired(*seen)), np.random.default_rng(0)
    assert 0.75 < np.mean([sign_flip(random.choice(paired(*seen), needed)) < 0.05 for _ in range(400)]) < 0.95
