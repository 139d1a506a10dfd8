import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import real_calc
import real_lab
from helpers import lacking

from xlmarkov.core.backend.compiling import cache_folder
from xlmarkov.hosts.cli import main


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel, each slow program starts once, and a file's tests stay together."""
    for item in items:
        programs = {"calc_user", "running", "windows"}.intersection(item.fixturenames)
        item.add_marker(pytest.mark.xdist_group(min(programs, default=item.path.stem)))


@pytest.fixture(scope="session")
def calc_cache():
    """The users share one folder, which starts with the kernels that are compiled already."""
    with tempfile.TemporaryDirectory() as folder:
        if ours := cache_folder():
            copy = Path(folder, *ours.parts[-3:])
            shutil.copytree(ours, copy, ignore=shutil.ignore_patterns("*.tmp.*"))
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o777)
        yield folder


@pytest.fixture(scope="session", params=["system Calc", "newer Calc"])
def calc_user(request, calc_cache):
    if sys.platform != "linux":
        lacking("the Calc tests need Linux")
    root = "/" if request.param == "system Calc" else os.environ.get(real_calc.NEWER)
    if not root:
        lacking(f"run .ci/calc FOLDER, and set {real_calc.NEWER} to that folder")
    user = real_calc.User(root, XDG_CACHE_HOME=calc_cache)
    if obstacle := user.obstacle():
        lacking(obstacle)
    user.xlmarkov("libreoffice", "install")
    yield user
    shutil.rmtree(user.home)


@pytest.fixture(scope="module")
def calc(calc_user):
    running = real_calc.Calc(calc_user)
    yield running
    running.quit()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        output, errors = capsys.readouterr()
        return status, output, re.sub("xlmarkov: compiling.*\n", "", errors)

    return run


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    if not real_lab.chromium() or sys.platform == "win32":
        lacking("the browser tests need Chromium on the path, on Linux or macOS")
    with real_lab.running_lab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture
def lab(running):
    """A test fails if a script on the page does."""
    running.faults.clear()
    yield running
    assert not running.faults
