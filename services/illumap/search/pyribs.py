"""pyribs, without torch.

Where torch is installed, pyribs imports it for parts that illumap doesn't use, at a cost of 600 MB a process.
"""

import sys
from importlib.abc import MetaPathFinder


class _HideTorch(MetaPathFinder):
    def find_spec(self, fullname: str, *_: object, **__: object) -> None:
        if fullname == "torch":
            raise ModuleNotFoundError(fullname, name=fullname)


_finder = _HideTorch()
sys.meta_path.insert(0, _finder)
try:
    from ribs import archives, emitters
finally:
    sys.meta_path.remove(_finder)

__all__ = ["archives", "emitters"]
