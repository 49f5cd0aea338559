"""The engine needs no library but NumPy and threadpoolctl, and nothing of the lab."""

import json
import subprocess
import sys

ENGINE = {"_version", "backend", "core", "functional", "guards", "kernels", "nn", "ops", "optim"}
PROGRAM = """
import json, sys

class NoOtherLibrary:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "minigrad", "numpy", "threadpoolctl"}:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, NoOtherLibrary())
import minigrad as mg
from minigrad import functional as F, nn, optim

mg.manual_seed(0)
layers = nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8, 4), nn.ReLU()
model, x = nn.Sequential(*layers, nn.Linear(4, 3)), mg.randn(6, 1, 6, 6)
nn.swap_activations(model, nn.Fourier, x)

def loss(*_):
    return F.cross_entropy(model(x), [0, 1, 2] * 2)

optimizer, before = optim.Adam(model.parameters()), loss()
before.backward()
optimizer.step()
shapes = nn.activation_parameters(model)
loaded = [name.split(".")[1] for name in sys.modules if name.startswith("minigrad.")]
print(json.dumps([loss().item() < before.item(), len(shapes), mg.gradcheck(loss, shapes), loaded]))
"""


def test_a_swap_a_step_and_gradcheck_run_on_the_engine_alone():
    learned, shapes, checked, loaded = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM]))
    assert learned and shapes == 2 and checked
    assert set(loaded) == ENGINE
