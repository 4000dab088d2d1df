"""The first few cases of `make bench ONLY=fuzz`."""

import pytest

from benchmarks.fuzz.run import fuzz
from benchmarks.fuzz.subjects import SUBJECTS

CASES = {"recording": 25, "video": 15, "jigsaws": 15, "wax9_bytes": 500, "aurora_bytes": 500, "toml": 300}


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_changed_file_is_read_or_refused(name, tmp_path):
    tally = fuzz(SUBJECTS[name], tmp_path / "case", range(CASES.get(name, 40)))
    assert tally.faults == []
    assert tally.accepted  # or the changes reach nothing past the first check


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: bytearray(10**9)])
def test_the_fuzzer_notices_a_crash_and_too_much_memory(fault, tmp_path):
    assert len(fuzz(lambda random, _: random and fault(), tmp_path / "case", range(2)).faults) == 2
