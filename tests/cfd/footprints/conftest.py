import io

import ezdxf
import pytest

from illumap.cfd.footprints import reading
from illumap.contracts.footprints import FootprintOptions, FootprintSummary


class Read(FootprintSummary, extra="allow"):
    @property
    def said(self):
        return " ".join(self.repairs + self.ignored + self.warnings)


@pytest.fixture(scope="session")
def read():
    """Reads bytes, text or an ezdxf document in this process."""

    def read(content, name="", **options):
        if isinstance(content, ezdxf.document.Drawing):
            content.write(text := io.StringIO())
            content = content.encode(text.getvalue())
        data = content.encode() if isinstance(content, str) else content
        summary, shape = reading.read(data, name, FootprintOptions(**options))
        assert shape.is_valid
        return Read(id="", preview="", shape=shape, **summary)

    return read
