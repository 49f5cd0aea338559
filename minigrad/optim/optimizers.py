"""SGD, Adam and AdamW, with PyTorch's formulas and parameter groups."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, Never

from minigrad.backend import Array, to_device, to_host, xp
from minigrad.core.engine import note_edit
from minigrad.core.forms import fast
from minigrad.core.tensor import Tensor, as_tensor, tensor
from minigrad.guards import optimizers as guards
from minigrad.optim.constraints import is_frozen, max_norm
from minigrad.optim.rates import SCHEDULE_KEYS, initial_rate, was_changed


class Optimizer:
    """Takes parameters, or groups of them: dicts with "params" and the settings that differ there.

    Every optimiser has the setting `max_norm`, a radius that is enforced after each step.
    A subclass writes `update`, and names the arrays that it keeps per parameter in `slots`.
    """

    decoupled = False  # whether weight decay shrinks the parameter directly
    _saved_marks: list[int] | None = None  # those of a loaded state, until a step has checked them

    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        guards.check_listed(type(self).__name__, params)
        self.defaults = {"max_norm": None, **defaults}
        self.param_groups: list[dict[str, Any]] = []
        self.state: dict[Tensor, dict[str, Any]] = {}
        given = list(params)
        for group in given if given and isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)
        if not self.parameters():
            raise ValueError(f"{type(self).__name__}: got no parameters")

    def slots(self, group: dict[str, Any]) -> tuple[str, ...]:
        return ()

    def update(self, group: dict[str, Any], step: int, parameter: Array, grad: Array, *slots: Array) -> None:
        """Change a parameter and its slots in place. `step` counts from 1."""
        raise NotImplementedError

    def step(self) -> None:
        """Update every parameter that has a gradient, and is not frozen."""
        guards.check_newcomers(self, lambda new: new.grad is not None)
        if self._saved_marks:  # the model's weights may have been loaded after our state
            self._check_order(self._saved_marks)
        for group in self.param_groups:
            stepped = [p for p in group["params"] if p.grad is not None]
            stepped = [p for p in stepped if p.requires_grad or not is_frozen(p)]
            for parameter in stepped:
                self.state.setdefault(parameter, {"step": 0})["step"] += 1
                note_edit(parameter.data)
            if stepped and not fast("update", None, stepped, {"optimizer": self, "group": group}):
                for parameter in stepped:
                    self.update(group, *self._arguments(group, parameter))
            if group["max_norm"] is not None:
                max_norm(stepped, group["max_norm"])

    def _arguments(self, group: dict[str, Any], parameter: Tensor) -> list[Any]:
        """What `update` takes for this parameter. Slots start at zero."""
        state = self.state[parameter]
        arguments = [state["step"], parameter.data, as_tensor(parameter.grad).data]
        for name in self.slots(group):
            if name not in state:
                state[name] = xp(parameter).zeros(parameter.shape, parameter.dtype)
            elif type(state[name]) is not type(parameter.data):  # the model has moved
                state[name] = to_device(state[name], parameter.device)
            arguments.append(state[name])
        return arguments

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def add_param_group(self, group: Mapping[str, Any]) -> None:
        given = group.get("params", ())
        params = [given] if isinstance(given, Tensor) else list(given)
        guards.check_group(self, group, params, SCHEDULE_KEYS)
        self.param_groups.append({**self.defaults, **group, "params": params})
        guards.forget_newcomers(params)

    def _marks(self) -> list[int]:
        """For each parameter, a checksum of a few of its values."""
        samples = (p.data.ravel()[:: p.size // 64 + 1] for p in self.parameters())
        return [zlib.crc32(to_host(sample).tobytes()) for sample in samples]

    def _check_order(self, saved: list[int]) -> None:
        """A state is paired with parameters by position. The same values at other positions show a mix-up."""
        own = self._marks()
        if own != saved and sorted(own) == sorted(saved):
            raise ValueError(
                "load_state_dict: the saved optimiser had these parameters in another order, so each would "
                "get another's state. List them as it did"
            )
        self._saved_marks = None

    def state_dict(self) -> dict[str, Any]:
        """A copy of the state and settings, with parameters replaced by their positions."""
        position = {parameter: i for i, parameter in enumerate(self.parameters())}
        state = {position[p]: {key: tensor(value) for key, value in s.items()} for p, s in self.state.items()}
        groups = [{**group, "params": [position[p] for p in group["params"]]} for group in self.param_groups]
        for group in filter(was_changed, groups):
            group["initial_lr"] = initial_rate(group)
            group["lr"] = group["initial_lr"] * group["lr_factor"]
        return {"state": state, "param_groups": groups, "optimizer": self._method(), "marks": self._marks()}

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Take the state and settings, or change nothing if they are of another kind of training."""
        if problem := self._mismatch(saved):
            raise ValueError(f"load_state_dict: {problem}")
        self._check_order(marks := list(saved.get("marks", ())))
        positions = [int(position) for group in saved["param_groups"] for position in group["params"]]
        parameters, state = dict(zip(positions, self.parameters(), strict=True)), {}
        for position, values in saved["state"].items():
            if (parameter := parameters.get(int(position))) is None:
                raise ValueError(
                    f"load_state_dict: there is a state for parameter {position}, which no group has"
                )
            slots = {key: tensor(v, dtype=parameter.dtype).data for key, v in values.items() if key != "step"}
            if any(slot.shape != parameter.shape for slot in slots.values()):
                raise ValueError(f"load_state_dict: parameter {position}'s state is not {parameter.shape}")
            state[parameter] = {"step": int(values.get("step", 1)), **slots}
        self.state, self._saved_marks = state, marks
        for group, settings in zip(self.param_groups, saved["param_groups"], strict=True):
            for key in SCHEDULE_KEYS:
                group.pop(key, None)
            group.update({key: settings[key] for key in (*self.defaults, *SCHEDULE_KEYS) if key in settings})
            if "initial_lr" in group:  # PyTorch's schedulers leave no factor
                group.setdefault("lr_factor", group["lr"] / (group["initial_lr"] or 1))

    def _mismatch(self, saved: Mapping[str, Any]) -> str | None:
        if saved.get("optimizer", self._method()) != self._method():
            return f"the state is that of {saved['optimizer']}, and this is {self._method()}"
        if [len(g["params"]) for g in saved["param_groups"]] != [len(g["params"]) for g in self.param_groups]:
            return "the saved optimiser had other parameter groups"
        for theirs, group in zip(saved["param_groups"], self.param_groups, strict=True):
            if "name" in theirs and "name" in group and theirs["name"] != group["name"]:
                return (
                    f"the saved optimiser has the group {theirs['name']!r} in the place of {group['name']!r}"
                )
        # PyTorch's state names no optimiser, but its settings tell.
        ours = {"dampening": 0, "amsgrad": False, "maximize": False, "decoupled_weight_decay": self.decoupled}
        for group in saved["param_groups"]:
            for key in self.defaults.keys() & {"momentum", "betas"} - group.keys():
                return f"the saved optimiser has no {key}, so it is no {self._method()}"
            for key in ours.keys() & group.keys() - self.defaults.keys():
                if group[key] != ours[key]:
                    return f"the saved optimiser has {key}={group[key]}, which {self._method()} does not"
        return None

    def _method(self) -> str:
        """The name of the class that decides the update."""
        deciding = (kind for kind in type(self).__mro__ if {"update", "decoupled"} & vars(kind).keys())
        return next(deciding).__name__


class SGD(Optimizer):
    """v ← momentum·v + g, then p ← p - lr·v. Weight decay adds weight_decay·p to g."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        momentum: float = 0,
        *unnamed: Never,
        weight_decay: float = 0,
        nesterov: bool = False,
        max_norm: float | None = None,
    ) -> None:
        if unnamed:
            raise TypeError(
                f"SGD: got {unnamed[0]!r} as a fourth argument, which in PyTorch is the dampening that we "
                "lack. Pass weight_decay= and nesterov= by name"
            )
        settings = {"momentum": momentum, "weight_decay": weight_decay, "nesterov": nesterov}
        super().__init__(params, lr=lr, **settings, max_norm=max_norm)

    def slots(self, group: dict[str, Any]) -> tuple[str, ...]:
        return ("momentum_buffer",) if group["momentum"] else ()

    def update(self, group: dict[str, Any], step: int, parameter: Array, grad: Array, *slots: Array) -> None:
        lr, momentum, decay = float(group["lr"]), float(group["momentum"]), float(group["weight_decay"])
        if decay:
            grad = grad + decay * parameter
        if momentum:
            (velocity,) = slots
            velocity *= momentum
            velocity += grad
            grad = grad + momentum * velocity if group["nesterov"] else velocity
        parameter -= lr * grad


class Adam(Optimizer):
    """p ← p - lr·m/(√v + eps), where m and v are running means of g and g², corrected for starting at 0."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, max_norm=max_norm)

    def slots(self, group: dict[str, Any]) -> tuple[str, ...]:
        return "exp_avg", "exp_avg_sq"

    def update(self, group: dict[str, Any], step: int, parameter: Array, grad: Array, *slots: Array) -> None:
        lr, decay, eps = float(group["lr"]), float(group["weight_decay"]), float(group["eps"])
        beta1, beta2 = map(float, group["betas"])
        mean, mean_square = slots
        if decay and self.decoupled:
            parameter *= 1 - lr * decay
        elif decay:
            grad = grad + decay * parameter
        mean *= beta1
        mean += (1 - beta1) * grad
        mean_square *= beta2
        mean_square += (1 - beta2) * grad * grad
        spread = xp(grad).sqrt(mean_square / (1 - beta2**step)) + eps
        parameter -= lr / (1 - beta1**step) * mean / spread


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly, and does not pass through m and v."""

    decoupled = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, max_norm=max_norm)
