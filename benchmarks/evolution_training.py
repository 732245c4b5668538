"""Trains 100 networks with illumap's kernel, with a loop over torch modules, and with one batched torch model.

    python benchmarks/evolution_training.py

All three take the same batches through the same SGD, with a validation loss after each epoch, on one core.
"""

import time

import numpy as np
import torch
from torch.nn import functional as F

from illumap import dcgp
from illumap.contracts.evolution import Grid
from illumap.phenotype.training import sgd
from illumap.phenotype.training.kernels import BATCH, MAX_NORM, MOMENTUM

COUNT, RATE = 100, 0.03
GRID = Grid(inputs=8, outputs=2, rows=8, columns=4, levels_back=2, arity=8)
FUNCTIONS = [torch.sigmoid, torch.tanh, torch.relu, F.elu, lambda z: z * (1 + z * z).rsqrt(), lambda z: z]


class Networks(torch.nn.Module):
    """Any number of networks, a column of the grid at a time, and only the columns and functions that they use."""

    def __init__(self, networks):
        super().__init__()
        self.weights, self.biases = (
            torch.nn.Parameter(torch.tensor(networks[n].copy())) for n in ("weights", "biases")
        )
        self.sources, self.outputs = (torch.tensor(networks[n].astype(int)) for n in ("connections", "outputs"))
        active, self.columns = dcgp.active(GRID, networks), []
        for start in range(0, active.nonzero()[1].max() + 1, GRID.rows):
            nodes = slice(start, start + GRID.rows)
            functions = networks["functions"][:, nodes]
            used = np.unique(functions[active[:, nodes]]).tolist()
            self.columns.append((nodes, [(FUNCTIONS[f], torch.tensor(functions == f)[:, :, None]) for f in used]))

    def forward(self, x):
        values = x.T.expand(len(self.weights), -1, -1)
        for nodes, functions in self.columns:
            dense = torch.zeros(len(values), GRID.rows, values.shape[1])
            dense = dense.scatter_add(2, self.sources[:, nodes], self.weights[:, nodes])
            column = z = torch.baddbmm(self.biases[:, nodes, None], dense, values)
            for function, mask in functions:
                column = torch.where(mask, function(z), column)
            values = torch.cat([values, column], dim=1)
        return values.take_along_dim(self.outputs[:, :, None], dim=1)

    def losses(self, x, y):
        return F.cross_entropy(self(x), y.expand(len(self.weights), -1), reduction="none").sum(dim=1)


def batched(networks, training, validation, epochs):
    model, rng, best = Networks(networks), np.random.default_rng(0), np.inf
    optimiser = torch.optim.SGD(model.parameters(), lr=RATE, momentum=MOMENTUM)
    (x, y), checks = (map(torch.tensor, training)), list(map(torch.tensor, validation))
    for _ in range(epochs):
        for rows in torch.tensor(rng.permutation(len(x))).split(BATCH):
            optimiser.zero_grad()
            (model.losses(x[rows], y[rows]).sum() / BATCH).backward()
            norms = (model.weights.grad.square().sum(dim=(1, 2)) + model.biases.grad.square().sum(dim=1)).sqrt()
            scales = MAX_NORM / norms.clamp(min=MAX_NORM)
            model.weights.grad *= scales[:, None, None]
            model.biases.grad *= scales[:, None]
            optimiser.step()
        with torch.no_grad():
            best = np.minimum(best, model.losses(*checks).numpy() / len(validation.y))
    return best


def looped(networks, *arguments):
    return np.concatenate([batched(networks[i : i + 1], *arguments) for i in range(len(networks))])


def ours(networks, training, validation, epochs):
    options = {"classifies": True, "epochs": epochs, "rate": RATE, "decay": 0}
    return sgd.train(GRID, networks, training, validation=validation, **options).losses


def main():
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    networks = dcgp.random(GRID, COUNT, rng)
    print(
        "| Training rows | Epochs | Trainer | Seconds | Times illumap's | Largest difference in loss |\n"
        + "|---" * 6
        + "|"
    )
    for rows, epochs in ((96, 20), (2500, 2)):
        x = rng.normal(size=(rows * 4 // 3, GRID.inputs)).astype(np.float32)
        y = (x[:, 0] * x[:, 1] + x[:, 2] > 0).astype(int)
        sets = sgd.Examples(x[:rows], y[:rows]), sgd.Examples(x[rows:], y[rows:])
        first = None
        for name, train, repeats in (
            ("illumap", ours, 5),
            ("torch, batched", batched, 3),
            ("torch, a loop", looped, 1),
        ):
            train(networks[:2], *sets, 1)
            seconds = np.inf
            for _ in range(repeats):
                start = time.perf_counter()
                losses = train(networks, *sets, epochs)
                seconds = min(seconds, time.perf_counter() - start)
            first = first or (seconds, losses)
            figures = f"{seconds:.3g} | {seconds / first[0]:.0f} | {abs(losses - first[1]).max():.0e}"
            print(f"| {rows:,} | {epochs} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
