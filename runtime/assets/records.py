"""An asset as tools see it, and the change to one that a job may commit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from runtime.tenancy.scope import Scope

Kind = Literal["dataset", "model"]
Visibility = Literal["private", "tenant"]


@dataclass(frozen=True)
class Asset:
    """A data set or a model, at one of its revisions. A revision never changes."""

    id: str
    kind: Kind
    owner: Scope
    name: str
    visibility: Visibility
    latest_revision: int
    revision: int
    # Small, since listings read them. Anything long belongs in a file.
    facts: Mapping[str, Any]
    # Holds the revision's files.
    folder: str
    size: int
    created_at: float


@dataclass(frozen=True)
class AssetChange:
    """It commits only if the asset's latest revision is still `base_revision`, which is 0 for a new one."""

    action: Literal["save", "relabel", "delete"]
    asset: Asset
    base_revision: int
    # To be removed once the change has committed.
    freed_folders: tuple[str, ...] = ()
