from collections import Counter

import pytest

from tests.policies.checking.labelled import SETS, outcomes


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("fault", ["negated", "swapped", "status"])
def test_false_claims_are_caught(name, fault):
    counts = outcomes(name)[fault]
    assert counts["reworded"] <= 0.1 * counts.total() > 1


def test_true_claims_are_kept_and_not_only_as_quotes():
    counts = sum((outcomes(name)["true"] for name in SETS), Counter())
    assert counts["dropped"] <= 0.05 * counts.total()
    assert counts["reworded"] >= 0.3 * counts.total() > 20
