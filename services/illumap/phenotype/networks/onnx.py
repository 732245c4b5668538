"""Running an ONNX file in a child process."""

from illumap.arrays import Floats, pack, unpack
from illumap.contracts.networks import MAX_ONNX_MEMORY, MAX_ONNX_SECONDS, Onnx
from illumap.isolation import Isolated
from illumap.phenotype.extras import require

runtime = Isolated(
    "illumap.phenotype.networks.onnx_child",
    crashed="this file crashed onnxruntime; export it again",
    exceeded="running this takes over {}; give fewer probes, or send the phenotype that you compute with it",
)


def run(network: Onnx, probes: Floats, *, seconds: float = MAX_ONNX_SECONDS, memory: int = MAX_ONNX_MEMORY) -> Floats:
    """(probes, outputs)"""
    require("neural", "onnx", "onnxruntime")
    request = {"size": len(network.data), "inputs": probes.shape[1], "output": network.output}
    reply, data = runtime.call(request, network.data + pack(probes), seconds=seconds, memory=memory)
    return unpack(data, columns=reply["outputs"])
