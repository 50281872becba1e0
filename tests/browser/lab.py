"""A real JupyterLab, driven in Chromium."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen
from uuid import uuid4

import nbformat
from playwright.sync_api import expect

expect.set_options(timeout=30_000)
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def serve(folder, subshells="disabled"):
    """Start `workbench` on a folder, with settings of its own. Gives a function from a path to its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = uuid4().hex
    own = {f"JUPYTER{name}_DIR": str(folder / ".jupyter" / name) for name in ("_CONFIG", "_RUNTIME", "LAB_WORKSPACES")}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    command = [sys.executable, "-c", "from workbench.cli import main; main()", "--dir", folder, "--no-browser"]
    command += [f"--port={port}", "--expose-app-in-browser", "--LabApp.news_url=", "--ServerApp.log_level=WARN"]
    command += [
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    own["JUPYTERLAB_SETTINGS_DIR"] = str(folder / ".jupyter" / "settings")
    settings = folder / ".jupyter/settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text(json.dumps({"fetchNews": "false"}))
    (settings / "kernels-settings.jupyterlab-settings").write_text(json.dumps({"commsOverSubshells": subshells}))
    with (folder / ".jupyter/log").open("w") as log:
        server = subprocess.Popen(command, env=environment | own | {"JUPYTER_TOKEN": token}, stderr=log)

    def address(path):
        return f"http://127.0.0.1:{port}/{path}?token={token}"

    try:
        while server.poll() is None:
            with suppress(OSError), urlopen(address("api/status")):
                break
            time.sleep(0.1)
        yield address
    finally:
        server.terminate()
        server.wait()


class Notebook:
    """One open notebook. `errors` collects what the page throws."""

    def __init__(self, browser, address, path, folder, width=1280, height=900):
        self.folder = folder
        permissions = ["clipboard-read", "clipboard-write"]
        self.page = browser.new_page(viewport={"width": width, "height": height}, permissions=permissions)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.goto(address(f"lab/workspaces/{uuid4().hex}/tree/{path}"))
        self.wait_for_kernel()

    @staticmethod
    def write(file, *cells):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        file.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, file)

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{KERNEL}?.connectionStatus === 'connected'", timeout=90_000)
        self.page.evaluate(f"{KERNEL}.requestKernelInfo().then(() => null)")

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)", [name, arguments]
        )

    def cell(self, index):
        return self.page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def run(self, index):
        """Run a cell to its end, and give its output area."""
        self.page.evaluate("index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }", index)
        self.command("notebook:run-cell")
        return self.cell(index).locator(".jp-OutputArea")

    def start(self, index):
        """Run a cell, and do not wait for it."""
        self.page.evaluate("index => { jupyterapp.shell.currentWidget.content.activeCellIndex = index }", index)
        self.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-cell') }")

    @contextmanager
    def busy(self):
        """The kernel runs something, and answers no widget, until the block ends."""
        flag = self.folder / f"busy-{uuid4().hex}"
        code = (
            f"import os, time\nopen({str(flag)!r}, 'w').close()\nwhile os.path.exists({str(flag)!r}): time.sleep(0.01)"
        )
        self.page.evaluate(f"code => void {KERNEL}.requestExecute({{code}})", code)
        while not flag.exists():
            self.page.wait_for_timeout(10)
        try:
            yield
        finally:
            flag.unlink()

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {name}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.context.close()


class Table:
    """The grid in an output area."""

    def __init__(self, output):
        self.root = output.locator(".wb-ready > .wb-grid").filter(visible=True)
        self.keys = output.page.keyboard
        expect(self.root).to_be_visible()
        self.box, self.scroller = self.root.locator("textarea"), self.root.locator(".wb-scroller")

    def cell(self, row, name):
        """Rows count from 1, as their numbers do."""
        return self.root.locator(f'.wb-row[aria-rowindex="{row}"] [data-name="{name}"]')

    def column(self, name):
        return self.root.locator(f'.wb-row [data-name="{name}"]')

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def says(self, text):
        expect(self.root.locator(".wb-foot")).to_contain_text(text)

    def settle(self):
        """Wait until the kernel has answered everything."""
        self.root.evaluate("async root => { while (root.ariaBusy) await new Promise(done => setTimeout(done, 5)) }")

    def type(self, text):
        for part in re.split(r"([\t\n])", text):
            if part in ("\t", "\n"):
                self.keys.press("Tab" if part == "\t" else "Enter")
            elif part:
                self.keys.type(part)

    def type_into(self, row, name, text):
        self.cell(row, name).click()
        self.type(text + "\n")

    def paste(self, text):
        self.root.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.keys.press("Control+v")

    def toggle_column(self, name):
        self.button("Columns ▾").click()
        self.root.get_by_role("checkbox", name=re.compile(f"^{name}")).click()
        self.keys.press("Escape")
