"""`in_parallel` is `map`, whoever does each item."""

import time
from itertools import count, islice

import pytest

from fgdsl.compute.threads import in_parallel


@pytest.fixture(params=["1", "2", "5"], autouse=True)
def threads(request, monkeypatch):
    monkeypatch.setenv("FGDSL_THREADS", request.param)
    return int(request.param)


def test_results_come_in_order_and_few_items_are_taken_ahead(threads):
    items = count()
    found = in_parallel(lambda item: time.sleep(item % 3 / 1000) or item, items)
    assert list(islice(found, 50)) == list(range(50))
    assert next(items) <= 50 + 2 * threads


def test_a_fault_comes_after_the_results_before_it():
    def work(item):
        if item >= 2:
            raise ValueError(item)
        time.sleep(0.02 * (2 - item))
        return item

    found = in_parallel(work, range(6))
    assert [next(found), next(found)] == [0, 1]
    with pytest.raises(ValueError, match="2"):
        next(found)
