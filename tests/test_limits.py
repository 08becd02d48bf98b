import runpy

import pytest

from waypost.paths import DEPLOYMENT

LIMITS = runpy.run_path(str(DEPLOYMENT / "benchmarks/limits.py"))


@pytest.mark.parametrize("title", LIMITS["CASES"])
def test_input_past_a_limit_is_refused_by_name_under_a_memory_cap(title, tmp_path):
    message, _ = LIMITS["refusal"](title, tmp_path)
    (tmp_path / "input").unlink()
    assert LIMITS["CASES"][title][-1] in message
