"""A made-up class, with each kind of submission. As a script, it writes one of 30 into a folder."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

from minigrad.course.copies import LESSONS, STEPS, solution_of, stub_of


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def under(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def blank():
    lessons = {path.name: path.read_text("utf-8") for path in LESSONS.values()}
    return lessons | {f"workshop/{step}.py": stub_of(step) for step in STEPS}


def finished():
    """The whole course, with our solutions pasted below the exercises."""
    files = {f"workshop/{step}.py": solution_of(step).read_text("utf-8") for step in STEPS}
    for number, path in LESSONS.items():
        ours = solution_of(f"lesson_{number:02}").read_text("utf-8")
        files[path.name] = f"{path.read_text('utf-8')}\n# %%\n{ours}"
    return files


def with_step(number, old, new):
    name, files = f"workshop/{STEPS[number - 1]}.py", finished()
    files[name], count = re.subn(old, new, files[name], count=1)
    assert count
    return files


def class_of_30():
    done = finished()
    kinds = [
        with_step(1, r"(def in_order.*\n)", r"\1    while True: print('here')\n"),
        with_step(2, "import numpy", "while True: pass\nimport numpy"),
        with_step(3, r"(def relu.*\n)", r"\1    import os; os._exit(0)\n"),
        with_step(5, "import numpy", "import torch\nimport numpy"),
        with_step(6, "import numpy", "import numpy ("),
        with_step(7, r"-2 \* gamma", "2 * gamma"),
        blank(),
        blank() | {name: text for name, text in done.items() if "step" in name},
        with_step(4, "import numpy", "import minigrad\nimport numpy"),
        blank() | {"Copy of 01_autodiff.ipynb": notebook(*done[LESSONS[1].name].split("# %%"))},
        *[done] * 13,
    ]
    files = {
        "empty/.DS_Store": "",
        "damaged.zip": zipped(done)[:-100],
        "=1+1.zip": zipped(done),
        **{f"lee_123_{4500 + n}_{Path(name).name}": text for n, (name, text) in enumerate(done.items())},
        "essay.pdf": "%PDF",
        "huge.zip": zipped({"01_autodiff.py": bytes(150_000_000)}),
        "outside.zip": zipped(under("../..", done)),
    }
    for number, work in enumerate(kinds):
        moodle = f"Student {number}_{4000 + number}_assignsubmission_file/course.zip"
        files |= [under(f"s{number}", work), {f"s{number}.zip": zipped(work)}, {moodle: zipped(work)}][
            number % 3
        ]
    return files


if __name__ == "__main__":
    write(Path(sys.argv[1]), class_of_30())
