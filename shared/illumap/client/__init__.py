"""The Python client. The services and the command line use it too."""

from illumap.client.client import Client
from illumap.client.models import load_model
from illumap.client.study import StudyHandle
from illumap.errors import Refusal, Unavailable

__all__ = ["Client", "Refusal", "StudyHandle", "Unavailable", "load_model"]
