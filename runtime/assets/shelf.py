"""How a tool reads the caller's assets and stages a change to one: `context.assets`."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson

from graph_kernels.errors import CodedError, quoted
from runtime.assets.records import Asset, AssetChange, Kind, Visibility
from runtime.sessions.manifest import Changes
from runtime.store import assets
from runtime.store.blobs import Blobs, revision_folder
from runtime.store.database import Database
from runtime.tenancy.scope import SessionKey


@dataclass(frozen=True)
class Shelf:
    """A job changes at most one asset. Write its files at `path_to_stage`, then `stage` or `stage_revision`.

    A tool that names an asset declares it (`construction:{dataset_id}`, `model:{model_id}`) and runs as a
    task, so that a deletion in another of the user's sessions waits for it.
    """

    database: Database
    blobs: Blobs
    session: SessionKey
    token: str
    changes: Changes

    def page(self, kind: Kind, offset: int, limit: int) -> tuple[list[Asset], int]:
        with self.database.transaction(writes=False) as connection:
            return assets.page(connection, self.session.scope, kind, offset, limit)

    def named(self, kind: Kind, name: str) -> list[Asset]:
        with self.database.transaction(writes=False) as connection:
            return assets.named(connection, self.session.scope, kind, name)

    def open(self, kind: Kind, asset_id: str, revision: int | None = None) -> Asset:
        """The caller's own or a shared one, at its latest revision unless another is given."""
        with self.database.transaction(writes=False) as connection:
            return assets.get(connection, self.session.scope, kind, asset_id, revision)

    def open_to_change(self, kind: Kind, asset_id: str) -> Asset:
        asset = self.open(kind, asset_id)
        if asset.owner != self.session.scope:
            message = f"{quoted(asset.name)} is shared for reading. Only {asset.owner.user} may change it."
            raise CodedError("FORBIDDEN", message)
        return asset

    def history(self, asset: Asset) -> list[Asset]:
        with self.database.transaction(writes=False) as connection:
            return assets.history(connection, asset.id)

    def first_facts(self, kind: Kind, limit: int) -> list[dict[str, Any]]:
        with self.database.transaction(writes=False) as connection:
            return assets.first_facts(connection, self.session.scope, kind, limit)

    def path(self, asset: Asset, filename: str) -> Path:
        return self.blobs.path(asset.folder, filename)

    def path_to_stage(self, filename: str) -> Path:
        return self.blobs.path_to_stage(self._folder, filename)

    def stage(
        self, kind: Kind, name: str, facts: Mapping[str, Any], visibility: Visibility = "private"
    ) -> Asset:
        """A new asset, of the files staged so far."""
        blank = Asset(f"{kind}_{self.token}", kind, self.session.scope, name, visibility, 0, 0, {}, "", 0, 0)
        return self.stage_revision(blank, facts)

    def stage_revision(self, base: Asset, facts: Mapping[str, Any]) -> Asset:
        """The revision after `base`, of the files staged so far. It takes its name and visibility too."""
        # Turns NaN, which PostgreSQL refuses, into null.
        encoded = orjson.dumps(facts, option=orjson.OPT_SERIALIZE_NUMPY)
        staged = (self.blobs.root / self._folder).glob("*")
        asset = replace(
            base,
            latest_revision=base.revision + 1,
            revision=base.revision + 1,
            facts=orjson.loads(encoded),
            folder=self._folder,
            size=len(encoded) + sum(self.blobs.seal(self._folder, path.name).size for path in staged),
            created_at=time.time(),
        )
        self.changes.asset = AssetChange("save", asset, base.revision)
        return asset

    def relabel(self, kind: Kind, asset_id: str, name: str | None, visibility: Visibility | None) -> Asset:
        asset = self.open_to_change(kind, asset_id)
        asset = replace(asset, name=name or asset.name, visibility=visibility or asset.visibility)
        self.changes.asset = AssetChange("relabel", asset, asset.revision)
        return asset

    def delete(self, kind: Kind, asset_id: str) -> Asset:
        asset = self.open_to_change(kind, asset_id)
        folders = tuple(revision.folder for revision in self.history(asset))
        self.changes.asset = AssetChange("delete", asset, asset.revision, folders)
        return asset

    @property
    def _folder(self) -> str:
        return revision_folder(self.session.id, self.token)
