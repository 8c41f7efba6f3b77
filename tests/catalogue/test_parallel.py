import os
from contextlib import closing
from itertools import count, islice

import pytest

from copyhound import CopyhoundError
from copyhound.parallel import in_parallel

# Helpers import their task by name, and this file has none that they could find.
from tests.catalogue.tasks import die_in_helper, nap


def test_long_work_is_shared_and_stays_in_order():
    results = list(in_parallel(nap, range(60), jobs=2))
    assert [number for number, _ in results] == list(range(60))
    assert len({process for _, process in results}) == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_items_are_drawn_only_as_they_are_needed(jobs):
    numbers = count()
    with closing(in_parallel(nap, numbers, jobs, count=10**9)) as results:
        assert [number for number, _ in islice(results, 20)] == list(range(20))
    assert next(numbers) < 1000


def test_one_job_starts_no_helper():
    assert {process for _, process in in_parallel(nap, range(4), jobs=1)} == {os.getpid()}


def test_a_dead_helper_is_an_error_and_no_hang():
    with pytest.raises(CopyhoundError, match="helper process died"):
        list(in_parallel(die_in_helper, [os.getpid()] * 60, jobs=2))
