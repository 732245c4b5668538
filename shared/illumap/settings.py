"""What the operator sets, from `ILLUMAP_*` environment variables."""

from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from illumap.contracts.base import DEFAULT_PORT


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ILLUMAP_", env_ignore_empty=True, hide_input_in_errors=True)

    data: Path = Path("illumap-data")
    database_url: SecretStr | None = None
    auto_migrate: bool = True  # if not, a store that is new or outdated waits for `illumap migrate`
    url: str = f"http://127.0.0.1:{DEFAULT_PORT}"
    search_url: str | None = None
    surrogate_url: str | None = None
    cfd_url: str | None = None
    phenotype_url: str | None = None
    solvers: dict[str, str] = {}  # the UM-Bridge servers that a study may call: their addresses, by name
    token: SecretStr | None = None
    origins: list[str] = []
    heartbeat_timeout: float = Field(10, ge=1)
    gpus_on_demand: bool = False  # an autoscaler starts a GPU worker when a simulation waits for one
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"

    @property
    def secret(self) -> str | None:
        return self.token.get_secret_value() if self.token else None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
