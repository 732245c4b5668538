"""Predicting with the ONNX file of `illumap evolve`."""

from pathlib import Path
from typing import Any

import numpy as np

from illumap.contracts.evolution import Category, Encoding
from illumap.errors import Refusal
from illumap.phenotype.extras import require
from illumap.predictor.cells import Cells
from illumap.tabular import Table, as_text, folded


class Evolved:
    def __init__(self, path: Path) -> None:
        require("neural", "onnxruntime")
        import onnxruntime

        data = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
            self.encoding = Encoding.model_validate_json(self._session.get_modelmeta().custom_metadata_map["encoding"])
        except Exception:  # onnxruntime's errors share no other base
            raise Refusal(f"{path.name} is not a network that illumap evolved, or it is damaged") from None
        self.numeric = [column.name for column in self.encoding.columns if not isinstance(column, Category)]

    def predict(self, table: Table) -> dict[str, list[Any]]:
        """The prediction's column, and one for each class's probability."""
        numbers = Cells(table, field="file").numbers_or_nan(self.numeric).T.copy()
        feed: dict[str, Any] = dict(zip(self.numeric, numbers, strict=True))
        for column in self.encoding.columns:
            if isinstance(column, Category):
                spelt, cells = {folded(text): text for text in column.index}, table.columns[column.name]
                feed[column.name] = np.array([spelt.get(folded(cell), "") for cell in cells], object)
        predicted, *shares = self._session.run(None, feed)
        classes = self.encoding.classes or []
        cells = list(map(as_text, predicted)) if classes else predicted.tolist()
        columns = {f"predicted_{self.encoding.target}": cells}
        return columns | {f"probability_{name}": shares[0][:, i].tolist() for i, name in enumerate(classes)}
