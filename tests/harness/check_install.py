"""Tries an installed xlmarkov as a new user would. Run it from an empty folder."""

import contextlib
import io
from importlib import resources
from pathlib import Path

from xlmarkov import widgets
from xlmarkov.hosts.cli import main

assert "checkout" not in widgets.__file__, "this is the source tree, not an installed copy"
with contextlib.redirect_stdout(output := io.StringIO()):
    assert main(["examples", "books"]) == 0
    assert main(["calc", "books/tour.xlsx", "--sheet", "Chain"]) == 0
    assert main(["excel", "build", "a.xlam"]) == main(["libreoffice", "build", "a.oxt"]) == 0
assert "0.8719611021" in output.getvalue()
assert len(list(Path("books").iterdir())) == 11
assert (resources.files("xlmarkov.workbooks") / "tour.ipynb").is_file()
for panel in (widgets.ChainPanel(), widgets.RainPanel()):
    assert panel.results and not panel.errors
print(f"The copy in {Path(widgets.__file__).parents[2]} works.")
