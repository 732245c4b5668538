"""What the operator sets, from `ILLUMAP_*` environment variables."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator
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
    pulse_file: Path | None = None  # that a worker touches at each heartbeat, for a liveness probe
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        return None if token is None else SecretStr(plain_token(token.get_secret_value()))

    @field_validator("url", "search_url", "surrogate_url", "cfd_url", "phenotype_url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url and "@" in url:
            raise ValueError("an address is quoted in errors, so it takes no user or password; set ILLUMAP_TOKEN")
        return url

    @property
    def secret(self) -> str | None:
        return self.token.get_secret_value() if self.token else None


def plain_token(token: str) -> str:
    """Without the line break that a file brings. The errors of requests would quote a token that it can't send."""
    if not re.fullmatch(r"[ -~]+", token := token.strip()):
        raise ValueError("a token takes only the letters, digits and signs of ASCII, and at least one")
    return token


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
