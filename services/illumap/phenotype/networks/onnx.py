"""Running an ONNX file in a child process."""

from typing import Any

from illumap.arrays import Floats, pack, unpack
from illumap.contracts.networks import MAX_ONNX_MEMORY, MAX_ONNX_SECONDS, Onnx
from illumap.isolation import Isolated
from illumap.phenotype.extras import require
from illumap.phenotype.networks.probes import Probes

runtime = Isolated(
    "illumap.phenotype.networks.onnx_child",
    crashed="this file crashed onnxruntime; export it again",
    exceeded="running this takes over {}; give fewer probes, or send the phenotype that you compute with it",
)


def run(network: Onnx, probes: Probes, *, seconds: float = MAX_ONNX_SECONDS, memory: int = MAX_ONNX_MEMORY) -> Floats:
    """(probes, outputs)"""
    require("neural", "onnx", "onnxruntime")
    request: dict[str, Any] = {"size": len(network.data), "inputs": probes.rows.shape[1], "output": network.output}
    request["header"] = probes.header.model_dump()
    reply, data = runtime.call(request, network.data + pack(probes.rows), seconds=seconds, memory=memory)
    return unpack(data, columns=reply["outputs"])
