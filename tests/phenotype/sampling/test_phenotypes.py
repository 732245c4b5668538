import numpy as np


def test_the_public_call_gives_outputs_input_by_input(server):
    layers = [
        {"weights": [[1, 0], [0, 1], [1, 1]], "bias": [0, 0, -1], "activation": "relu"},
        {"weights": [[1, 1, 1], [1, 0, -1]], "bias": [0, 0.5], "activation": "tanh"},
    ]
    wired = {"inputs": 2, "functions": ["relu", "elu", "sum"], "connections": [[0, 1], [0], [2, 2]], "outputs": [4, 1]}
    wired |= {"kind": "dcgpann", "weights": [[1, -1], [3], [1, 2]], "biases": [0, 0, 1]}
    body = {"networks": [{"kind": "mlp", "layers": layers}, wired], "inputs": [[1, 2], [0.5, -1]]}
    phenotypes = server.post("/v1/phenotypes", body).json()["phenotypes"]
    np.testing.assert_allclose(phenotypes, [np.tanh([5, -0.5, 0.5, 1]), [1, 2, 5.5, -1]])
