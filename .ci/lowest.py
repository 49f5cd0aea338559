"""Print a pin for the lowest version that pyproject.toml allows of each dependency."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"]:
    name, lowest = requirement.split(">=")  # fails on a dependency that declares no lowest version
    print(f"{name}=={lowest}")
