"""A PyTorch network with dropout, L1 and weight decay, trained on a GPU where there is one."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

from ..core.arrays import Array
from .base import Grid, Parameter, Params, Shape, Training
from .network import Layers, NetworkFamily, Waves, batch_size


class TorchMlp(NetworkFamily):
    name = "torch_mlp"
    by_default = False
    uses_helpers = False  # each would import PyTorch, and take a share of the GPU's memory
    threaded_products = 2e6
    parameters = (
        *NetworkFamily.parameters,
        Parameter("dropout", "high", most=0.95, plain=0.0),
        Parameter("l1", "high", log=True, plain=0.0),
    )

    def defaults(self, shape: Shape, params: Params) -> Grid:
        return {**super().defaults(shape, params), "dropout": [0.0, 0.2, 0.5], "l1": [0.0, 0.001, 0.01]}

    def starters(self, shape: Shape) -> list[Params]:
        dropouts = (0.2, 0.0, 0.5, 0.0)
        return [{**plain, "dropout": p, "l1": 0.0} for plain, p in zip(super().starters(shape), dropouts)]

    def seconds(self, shape: Shape, params: Params, path: Grid) -> float:
        return 3 * super().seconds(shape, params, path)

    def unavailable(self) -> str | None:
        return None if find_spec("torch") else 'it needs PyTorch: in the checkout, pip install ".[torch]"'

    def train(self, data: Training, x: Array, y: Array, params: Params) -> Iterator[tuple[Layers, Waves]]:
        import torch
        from torch.nn import functional

        torch.set_num_threads(1)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        # Its own generator: the global one is shared by fits that run side by side.
        random = {"generator": torch.Generator(device).manual_seed(data.seed), "device": device}
        sizes = [x.shape[1], *[params["width"]] * params["layers"], data.classes if data.classes > 2 else 1]
        layers = [
            tuple(
                ((2 * torch.rand(shape, **random) - 1) * (6 / (before + after)) ** 0.5).requires_grad_()
                for shape in ((before, after), (after,))
            )
            for before, after in pairwise(sizes)
        ]
        optimiser = torch.optim.Adam([p for layer in layers for p in layer], params["learning_rate"], fused=True)
        inputs = torch.tensor(x, device=device)
        targets = torch.tensor(y, device=device, dtype=torch.int64 if data.classes > 2 else torch.float32)
        row_weights = torch.ones(len(y)) if data.weights is None else torch.tensor(data.weights)
        row_weights, keep = row_weights.to(device, torch.float32), 1 - params["dropout"]

        def losses(rows: Any) -> Any:
            hidden = inputs[rows]
            for weights, bias in layers[:-1]:
                hidden = torch.addmm(bias, hidden, weights).relu()
                if keep < 1:
                    hidden = hidden * (torch.rand(hidden.shape, **random) < keep) / keep
            scores = torch.addmm(layers[-1][1], hidden, layers[-1][0])
            if data.classes > 2:
                return functional.cross_entropy(scores, targets[rows], reduction="none")
            if data.classes:
                return functional.binary_cross_entropy_with_logits(scores[:, 0], targets[rows], reduction="none")
            return (scores[:, 0] - targets[rows]) ** 2 / 2

        while True:
            for rows in torch.randperm(len(y), **random).split(batch_size(len(y), params["batch"])):
                optimiser.zero_grad()
                (losses(rows) @ row_weights[rows] / len(rows)).backward()
                # Penalties are divided by the batch's rows, as in scikit-learn's network.
                for weights, _ in layers:
                    weights.grad.add_(weights.detach(), alpha=params["lambda"] / len(rows))
                    if params["l1"]:
                        weights.grad.add_(weights.detach().sign(), alpha=params["l1"] / len(rows))
                optimiser.step()
            yield [(w.detach().cpu().numpy(), b.detach().cpu().numpy()) for w, b in layers], None
