"""What the extension was built with."""

import json
from pathlib import Path

_SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_text("utf-8"))
PYTHON, FORMULAS, MODULE = _SETTINGS["python"], _SETTINGS["formulas"], _SETTINGS["module"]
SERVICE = "org.xlmarkov.Markov"
