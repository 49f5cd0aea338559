"""A recipe's step in PyTorch, at its best: channels-last, cuDNN's search, and fused Adam."""

import math
from collections.abc import Callable
from typing import Any

import torch

import minigrad as mg


def pytorch_step(
    model: mg.nn.Module,
    optimizer: Any,
    images: Any,
    labels: Any,
    smoothing: float,
    device: str,
    compiled: bool,
) -> Callable[[], Any]:
    """It starts from a copy of minigrad's weights, and takes over the optimiser's settings."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = (
        False  # full float32, as in CuPy
    )
    network = mg.export.to_torch(model).to(device, memory_format=torch.channels_last)
    x = torch.tensor(images, device=device).contiguous(memory_format=torch.channels_last)
    y = torch.tensor(labels, device=device)

    theirs = {parameter: network.get_parameter(name) for name, parameter in model.named_parameters()}
    groups = [{**group, "params": [theirs[p] for p in group["params"]]} for group in optimizer.param_groups]
    settings = ("params", "lr", "betas", "eps", "weight_decay")
    for_adam = [{key: group[key] for key in settings} for group in groups if not group.get("orthogonal")]
    adam = (torch.optim.AdamW if optimizer.decoupled else torch.optim.Adam)(for_adam, fused=True)
    velocities = {
        p: torch.zeros_like(p) for group in groups if group.get("orthogonal") for p in group["params"]
    }
    forward = torch.compile(network, dynamic=False) if compiled else network

    def step() -> Any:
        network.zero_grad()
        loss = torch.nn.functional.cross_entropy(forward(x), y, label_smoothing=smoothing)
        loss.backward()
        adam.step()
        with torch.no_grad():
            for group in groups:
                for p in group["params"]:
                    if p in velocities:
                        _muon(p, velocities[p], group)
                    if radius := group["max_norm"]:
                        p.renorm_(2, 0, radius) if p.ndim > 1 else p.clamp_(-radius, radius)
        return loss.detach()

    return step


def _muon(parameter: Any, velocity: Any, group: dict[str, Any]) -> None:
    """PyTorch's own Muon takes no filter banks."""
    velocity.mul_(group["momentum"]).add_(parameter.grad)
    x = parameter.grad.add(velocity, alpha=group["momentum"]).flatten(1)
    tall, rate = len(x) > x.shape[1], group["lr"] * math.sqrt(max(1, len(x) / x.shape[1]))
    x = (x.T if tall else x) / (x.norm() + 1e-7)
    for _ in range(group["ns_steps"]):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    parameter.sub_((x.T if tall else x).reshape(parameter.shape), alpha=rate)
