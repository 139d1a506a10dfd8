import shutil
import subprocess
import sys

from helpers import ROOT


def test_a_cached_kernel_follows_a_change_in_a_file_that_it_calls(tmp_path):
    core = tmp_path / "core"
    core.mkdir()
    shutil.copy(ROOT / "xlmarkov" / "core" / "compiling.py", core)
    source = "from core.compiling import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
    (core / "outer.py").write_text(
        source.format("from core.inner import inner", "outer", "inner()")
    )
    command = [sys.executable, "-B", "-c", "from core.outer import outer; print(outer())"]
    for value in (1, 2):
        (core / "inner.py").write_text(source.format("", "inner", value))
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
