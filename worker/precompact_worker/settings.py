"""The `PRECOMPACT_*` environment variables."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from precompact_policies.errors import ConfigurationError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PRECOMPACT_", env_ignore_empty=True, frozen=True)

    # URLs may hold passwords.
    url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    payload_url: str | None = Field(default=None, repr=False)
    namespace: str = Field(default="default", min_length=1, max_length=128)
    store_timeout: float = Field(default=2.0, gt=0)
    buffer_mb: float = Field(default=256, gt=0)
    expire_days: float | None = Field(default=None, gt=0)

    swap_log: Path | None = None
    swap_log_rate: float = Field(default=0.01, ge=0, le=1)
    redact: bool = True  # In the swap log, the terminal diff and the inspector.
    token: str | None = Field(default=None, repr=False)  # For the HTTP API.
    max_body_mb: float = Field(default=128, gt=0, allow_inf_nan=False)

    concurrency: int = Field(default=448, ge=1)
    lease_seconds: float = Field(default=10.0, gt=0)
    sweep_seconds: float = Field(default=1.0, gt=0)
    gap_seconds: float = Field(default=60.0, gt=0, le=86_400)  # The wait for a missing broker event.
    metrics_port: int | None = Field(default=None, ge=1, le=65_535)
    metrics_host: str = "127.0.0.1"
    plugins: str = ""  # Modules to import, separated by commas.

    summarizer: str | None = None
    model: str | None = None
    summarizer_window: int = Field(default=32_768, ge=2_048)
    summarizer_timeout: float = Field(default=90.0, gt=0, le=86_400)
    summarizer_concurrency: int | None = Field(default=None, ge=1)  # Across all workers, as is the rate.
    summarizer_rpm: int | None = Field(default=None, ge=1)
    summarizer_wait: float = Field(default=10.0, ge=0, le=86_400)
    summarizer_cooldown: float = Field(default=10.0, gt=0, le=86_400)

    @property
    def summarizer_name(self) -> str:
        return self.summarizer or ("model" if self.model else "extractive")


def load_settings(**given: Any) -> Settings:
    """The environment, overridden by the arguments that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        causes = (f"PRECOMPACT_{str(cause['loc'][0]).upper()}: {cause['msg']}" for cause in error.errors())
        raise ConfigurationError("; ".join(causes)) from None
