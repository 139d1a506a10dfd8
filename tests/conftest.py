import os
import re
import shutil
import sys

import pytest
import real_calc
import real_lab

from xlmarkov.hosts.cli import main


def lacking(reason):
    """CI installs every program, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def calc_user():
    if sys.platform != "linux":
        lacking("the Calc tests need Linux")
    user = real_calc.User()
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
