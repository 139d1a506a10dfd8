import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

SOURCE = "from core.backend.compiling import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
SCRIPT = "from core.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def answer(tmp_path):
    """A kernel's value after an edit to the one that it calls, and whether it was cached."""
    (core := tmp_path / "core" / "backend").mkdir(parents=True)
    shutil.copy(ROOT / "xlmarkov/core/backend/compiling.py", core)
    outer = SOURCE.format("from core.inner import inner", "outer", "inner()")
    (core.parent / "outer.py").write_text(outer)

    def answer(value, **settings):
        (core.parent / "inner.py").write_text(SOURCE.format("", "inner", value))
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | settings
        printed = subprocess.check_output(
            [sys.executable, "-B", "-c", SCRIPT], cwd=tmp_path, env=env
        )
        return tuple(map(int, printed.split()))

    return answer


def test_a_cached_kernel_follows_a_change_in_a_file_that_it_calls(answer):
    assert [answer(1), answer(1), answer(2)] == [(1, 0), (1, 1), (2, 0)]


def test_a_cache_that_numba_would_put_elsewhere_is_not_used(answer):
    beside = {"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}
    assert [answer(1, **beside), answer(2, **beside)] == [(1, 0), (2, 0)]


def test_kernels_run_where_no_cache_can_be_written(answer, tmp_path):
    (tmp_path / "cache").write_text("a file, so no folder")
    assert [answer(1), answer(2)] == [(1, 0), (2, 0)]


def test_cached_kernels_run_without_the_compiler_and_load_blas_only_when_they_call_it():
    script = (
        "import sys, xlmarkov as xm\n"
        "counts = xm.mc_counts([1, 2, 2, 1, 1, 1])\n"
        "print(counts[1, 1], 'scipy.linalg' in sys.modules)\n"
        "print(xm.mc_stationary([[0.05] * 20] * 20)[0].round(9))\n"
        "print('numba.np.arraymath' in sys.modules)"
    )
    for _ in range(2):  # The first may compile.
        printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["2.0", "False", "0.05", "False"]
