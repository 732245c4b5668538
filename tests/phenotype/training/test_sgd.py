import numpy as np
import pytest

from illumap import dcgp
from illumap.contracts.evolution import Grid
from illumap.phenotype.training import sgd
from illumap.phenotype.training.sgd import Examples


def made(outputs, count=12, rows=75):
    rng = np.random.default_rng(outputs)
    grid = Grid(inputs=5, outputs=outputs, rows=4, columns=4, levels_back=2, arity=3)
    networks = dcgp.mutate(grid, dcgp.random(grid, count, rng), rng, rate=0.3)
    x = rng.normal(size=(2 * rows, 5)) * 2
    y = x[:, 0] * x[:, 1] if outputs == 1 else x[:, :outputs].argmax(axis=1)
    return grid, networks, Examples(x[:rows], y[:rows]), Examples(x[rows:], y[rows:])


@pytest.mark.parametrize("outputs", [1, 3])
def test_training_equals_torchs_autograd_and_sgd(outputs):
    torch = pytest.importorskip("torch")
    F = torch.nn.functional
    functions = [torch.sigmoid, torch.tanh, torch.relu, F.elu, lambda z: z / (1 + z * z).sqrt(), lambda z: z]
    grid, networks, training, validation = made(outputs)
    options = {"validation": validation, "classifies": outputs > 1, "rate": 0.05, "decay": 2, "seed": 7}
    trained = sgd.train(grid, networks, training, epochs=3, **options)
    responses = sgd.outputs(grid, trained.networks, validation.x)
    assert set(networks["functions"][dcgp.active(grid, networks)]) == set(range(6))

    def forward(network, weights, biases, x):
        values = list(torch.tensor(x).T)
        for k, sources in enumerate(network["connections"]):
            z = torch.stack([values[source] for source in sources], dim=1) @ weights[k] + biases[k]
            values.append(functions[network["functions"][k]](z))
        return torch.stack([values[output] for output in network["outputs"]], dim=1)

    def summed(z, y):
        y = torch.tensor(y)
        return F.cross_entropy(z, y, reduction="sum") if outputs > 1 else F.mse_loss(z[:, 0], y, reduction="sum")

    for i, (network, active) in enumerate(zip(networks, dcgp.active(grid, networks), strict=True)):
        weights, biases = (
            [torch.tensor(node, dtype=float, requires_grad=True) for node in network[name]]
            for name in ("weights", "biases")
        )
        free = [each[k] for each in (weights, biases) for k in np.flatnonzero(active)]
        optimiser, rng = torch.optim.SGD(free, lr=0.05, momentum=0.9, weight_decay=2 / 75), np.random.default_rng(7)
        epochs = []
        for _ in range(3):
            if outputs == 1:
                optimiser.param_groups[0]["weight_decay"] = 2 / 75 * min([1, *(epoch[0] for epoch in epochs)])
            for rows in np.split(rng.permutation(75), [32, 64]):
                optimiser.zero_grad()
                loss = summed(forward(network, weights, biases, training.x[rows]), training.y[rows])
                (loss / 32 / (1 if outputs > 1 else 2)).backward()
                torch.nn.utils.clip_grad_norm_(free, 1)
                optimiser.step()
            with torch.no_grad():
                z = forward(network, weights, biases, validation.x)
                epochs.append((summed(z, validation.y).item() / 75, z.numpy(), torch.stack(weights).numpy()))
        loss, z, best = min(epochs, key=lambda epoch: epoch[0])
        assert trained.losses[i] == pytest.approx(loss, rel=1e-5)
        np.testing.assert_allclose(trained.networks["weights"][i], best, atol=1e-5)
        kept = (torch.tensor(trained.networks[name][i].astype(float)) for name in ("weights", "biases"))
        fitted = summed(forward(network, *kept, training.x), training.y).item() / 75
        assert trained.training_losses[i] == pytest.approx(fitted, rel=1e-5)
        np.testing.assert_allclose(responses[i], z, atol=1e-4)


def test_a_network_stops_by_itself_and_trains_the_same_in_any_company():
    grid, networks, training, validation = made(3)
    options = {"validation": validation, "classifies": True, "epochs": 500, "patience": 3}
    together, alone = (sgd.train(grid, some, training, **options) for some in (networks, networks[7:8]))
    assert len(set(together.epochs)) > 3
    assert together.epochs.max() < 500
    assert together.networks[7].tobytes() == alone.networks[0].tobytes()
    assert (together.losses[7], together.epochs[7]) == (alone.losses[0], alone.epochs[0])
