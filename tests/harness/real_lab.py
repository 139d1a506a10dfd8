"""A real JupyterLab on this machine, started by `xlmarkov lab`, and a headless Chromium on it."""

import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys

EXPOSED = "--LabApp.expose_app_in_browser=True"


def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Lab:
    def __init__(self, page, url, folder):
        self.page, self.url, self.folder, self.notebook = page, url, folder, None
        self.faults = []
        page.on(
            "pageerror", lambda fault: "blob:" in (fault.stack or "") and self.faults.append(fault)
        )

    def open(self, *sources, theme="Light", width=1280, height=900, minor=5):
        """Runs a new notebook of code cells."""
        code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        notebook = {
            "cells": [
                code | {"source": source} | ({"id": secrets.token_hex(8)} if minor > 4 else {})
                for source in ("%load_ext xlmarkov", *sources)
            ],
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            "nbformat": 4,
            "nbformat_minor": minor,
        }
        name = f"{secrets.token_hex(4)}.ipynb"
        (self.folder / name).write_text(json.dumps(notebook))
        self.page.set_viewport_size({"width": width, "height": height})
        self.run(name, theme)

    def run(self, name, theme="Light"):
        """Opens a notebook in a new kernel, and runs it."""
        if self.notebook:
            self.shut_down()
        self.notebook = name
        self.page.goto(f"{self.url}/doc/tree/{name}")
        idle = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
        self.page.wait_for_function(f"{idle} === 'idle'")
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        self.command("notebook:run-all-cells")

    def shut_down(self):
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
        )

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("Control+v")


@contextlib.contextmanager
def running_lab(folder):
    from playwright.sync_api import sync_playwright  # The tests under Wine run without it.

    settings = folder / "settings" / "@jupyterlab"
    for plugin, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        (path := settings / f"{plugin}.jupyterlab-settings").parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    environment = os.environ | {
        "JUPYTERLAB_SETTINGS_DIR": str(settings.parent),
        **{
            name: str(folder / name)
            for name in (
                "JUPYTERLAB_WORKSPACES_DIR",
                "JUPYTER_RUNTIME_DIR",
                "JUPYTER_DATA_DIR",
                "IPYTHONDIR",
            )
        },
    }
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--LabApp.extension_manager=readonly",
        EXPOSED,
    ]
    command = [sys.executable, "-m", "xlmarkov", "lab", str(folder), *options]
    with (log := folder / "log").open("w") as output:
        server = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium())
            page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
            page.set_default_timeout(90_000)
            page.on("dialog", lambda dialog: dialog.accept())
            for _ in range(600):
                if found := re.search(
                    r"(http://127.0.0.1:\d+)/lab\?token=\w{20,}", log.read_text()
                ):
                    break
                page.wait_for_timeout(100)
            page.request.get(found[0])
            yield Lab(page, found[1], folder)
            browser.close()
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
