"""Settings, from flags, then `GRAPHRAY_*` variables, then a TOML file."""

import os
import re
import socket
import tomllib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import psutil
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from graph_kernels.errors import CodedError
from runtime.locations import DEFAULT_HOST, DEFAULT_PORT, default_data_dir, local_url
from runtime.replies import invalid_arguments
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import ScopeName


def _split_commas(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()


def _source_prefix(prefix: SecretStr) -> SecretStr:
    if not re.fullmatch(r"file:///.*|s3://[^/?]+.*|https?://[^/@?]+(/[^?]*)?", prefix.get_secret_value()):
        raise ValueError("a prefix is file:///FOLDER, s3://BUCKET/FOLDER or http(s)://HOST/FOLDER")
    return prefix


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _share_of_memory(share: float) -> int:
    total = psutil.virtual_memory().total
    # A container's limit. The file is absent outside one, and reads "max" where there is none.
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return int(total * share)


def _absolute_if_folder(model: str) -> str:
    """Workers run in another folder."""
    return str(_absolute(Path(model))) if model.startswith((".", "~")) else model


ModelSource = Annotated[str, Field(min_length=1), AfterValidator(_absolute_if_folder)]
Names = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
Address = Annotated[str, Field(pattern=r"^[^\s/@]+:\d{1,5}$")]
Url = Annotated[str, Field(pattern=r"^https?://[^\s\"?#]+$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GRAPHRAY_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    config: Path | None = None
    host: str = DEFAULT_HOST
    port: int = Field(DEFAULT_PORT, ge=1, le=65535)
    replicas: int = Field(1, ge=1, le=64)
    data_dir: Annotated[Path, AfterValidator(_absolute)] = Field(default_factory=default_data_dir)
    database_url: SecretStr | None = None
    storage_url: SecretStr | None = None
    # Of the Ray cluster to join.
    address: str | None = None
    autoscaled_gpus: int = Field(0, ge=0)
    admin_key: SecretStr | None = None
    public_url: Url | None = None
    allowed_hosts: Names = Field(default_factory=list)
    allowed_origins: Names = Field(default_factory=list)

    graph_version_history_limit: PositiveInt = 50
    retention_days: float = Field(90, gt=0, le=1e6)
    session_idle_seconds: PositiveFloat = 300
    # An actor has about 128 MiB to itself, so by default the pool stays under a tenth of the memory.
    max_session_actors: PositiveInt = Field(default_factory=lambda: max(4, _share_of_memory(0.09) // 2**27))
    cache_bytes: PositiveInt = 16 * 2**30

    cores: PositiveInt = Field(default_factory=_usable_cores)
    # Left out: as many as Ray finds.
    gpus: int | None = Field(None, ge=0)
    call_deadline_seconds: PositiveFloat = 3600
    job_memory_bytes: PositiveInt = Field(default_factory=lambda: _share_of_memory(0.7))
    quotas: Quotas = Quotas()
    spread_after_seconds: float = Field(2, ge=0)
    # Secret, since one may hold a bucket's keys.
    allowed_source_uris: Annotated[
        list[Annotated[SecretStr, AfterValidator(_source_prefix)]], NoDecode, BeforeValidator(_split_commas)
    ] = Field(default_factory=list)

    agent_runners: PositiveInt = Field(default_factory=lambda: max(1, min(8, _usable_cores() // 4)))
    model: str | None = Field(None, max_length=1000)
    model_base_url: str | None = Field(None, pattern=r"^https?://[^/@\s]+(/\S*)?$", max_length=2000)
    model_api_key: SecretStr | None = None
    model_context_tokens: PositiveInt = 100_000
    config_dir: Annotated[Path, AfterValidator(_absolute)] | None = None
    secret_key: SecretStr | None = None
    allowed_outbound_hosts: Names = Field(default_factory=list)

    embedding_provider: Literal["auto", "local", "openai", "lexical"] = "auto"
    embedding_model: ModelSource | None = None
    embedding_base_url: Url | None = None
    embedding_api_key: SecretStr | None = None
    embedding_max_tokens: int = Field(256, ge=16, le=8192)
    embedding_max_items: int = Field(2_000_000, ge=0)
    rerank_model: ModelSource = "cross-encoder/ms-marco-MiniLM-L6-v2"

    datasets_url: str = Field(
        "https://raw.githubusercontent.com/DeepGraphLearning/GMNN/"
        "e8a2232bca60b8b6a43e97a9c5d8121ed83780a1/semisupervised/data",
        pattern=r"^https?://\S+$",
    )

    graph_storage_backend: Literal["local", "nebula"] = "local"
    nebula_addresses: Annotated[list[Address], NoDecode, BeforeValidator(_split_commas)] = Field(
        ["127.0.0.1:9669"], min_length=1
    )
    nebula_user: str = "root"
    # NebulaGraph's own default.
    nebula_password: SecretStr = SecretStr("nebula")
    nebula_ca_file: Annotated[FilePath, AfterValidator(_absolute)] | None = None
    nebula_partitions: PositiveInt = 10
    nebula_replicas: PositiveInt = 1
    nebula_max_materialize_nodes: PositiveInt = 50_000
    nebula_max_materialize_edges: PositiveInt = 200_000

    otlp_endpoint: str | None = None
    mlflow_url: str | None = None
    mlflow_experiment_id: str = "0"

    oidc_issuer: Url | None = None
    oidc_audience: Names = Field(default_factory=list)
    oidc_user_claim: str = "sub"
    oidc_tenant_claim: str = "tenant"
    oidc_tenant: ScopeName | None = None

    def why_not_shared(self) -> str | None:
        """What keeps several machines from using this store."""
        if not (self.database_url and self.database_url.get_secret_value().startswith("postgres")):
            return "SQLite serves one machine: set GRAPHRAY_DATABASE_URL to PostgreSQL"
        if not self.storage_url:
            return "a folder serves one machine: set GRAPHRAY_STORAGE_URL to an S3-compatible bucket"
        return None

    @property
    def retention_seconds(self) -> float:
        return self.retention_days * 24 * 3600

    def url(self, replica: int = 0) -> str:
        """Where this machine reaches a replica."""
        return local_url(self.host, self.port + replica)

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        form = r"(openai|anthropic):.+" + (r"|(?!(openai|anthropic):?$).+" if self.model_base_url else "")
        if self.model and not re.fullmatch(form, self.model):
            raise ValueError(
                "GRAPHRAY_MODEL is openai:NAME or anthropic:NAME. For Ollama, vLLM or another compatible "
                "server, give openai:NAME and GRAPHRAY_MODEL_BASE_URL"
            )
        return self

    @model_validator(mode="after")
    def _check_embedding(self) -> Self:
        if self.embedding_base_url and self.embedding_provider == "auto":
            raise ValueError(
                "Text goes to GRAPHRAY_EMBEDDING_BASE_URL only with GRAPHRAY_EMBEDDING_PROVIDER=openai"
            )
        return self

    @property
    def base_url(self) -> str:
        """Where callers reach this server, as far as is known outside a request."""
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        return (self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}").rstrip("/")


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        settings = Settings(**given)
        if settings.config is not None:
            from_file = tomllib.loads(settings.config.read_text("utf-8-sig"))
            chosen = settings.model_dump(exclude_unset=True)
            quotas = {**from_file.get("quotas", {}), **chosen.get("quotas", {})}
            settings = Settings(**{**from_file, **chosen, "quotas": quotas})
        if settings.oidc_issuer and not settings.oidc_audience:
            raise ValueError("oidc_issuer needs oidc_audience, to refuse tokens meant for other services.")
        if settings.graph_storage_backend == "nebula" and not find_spec("nebula3"):
            raise ValueError("the backend nebula needs graphray's `nebula` extra.")
        return settings
    except ValidationError as error:
        problem = invalid_arguments(error.errors(include_input=False)).message
    except (OSError, ValueError, TypeError) as error:
        problem = str(error)
    raise CodedError("INVALID_SETTING", f"Cannot use these settings: {problem}")
