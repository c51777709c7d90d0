"""The records of data sets and models. Queries name the scope, so another's private one looks like none."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from graph_kernels.errors import CodedError
from runtime.assets.records import Asset, AssetChange, Kind
from runtime.ids import is_id
from runtime.replies import not_found
from runtime.store import ledger, schema, tenants
from runtime.store.schema.assets import assets, revisions
from runtime.tenancy.scope import Scope

_EVERY_REVISION = sa.select(assets, *revisions.c[1:]).join_from(assets, revisions)
_LATEST = _EVERY_REVISION.where(revisions.c.revision == assets.c.latest_revision)
_NEWEST_FIRST = _LATEST.order_by(revisions.c.created_at.desc(), assets.c.id)


def page(
    connection: sa.Connection, scope: Scope, kind: Kind, offset: int, limit: int
) -> tuple[list[Asset], int]:
    visible = _visible(scope, kind)
    total = connection.execute(sa.select(sa.func.count()).where(visible)).scalar_one()
    return _assets(connection.execute(_NEWEST_FIRST.where(visible).offset(offset).limit(limit))), total


def named(connection: sa.Connection, scope: Scope, kind: Kind, name: str) -> list[Asset]:
    return _assets(connection.execute(_NEWEST_FIRST.where(_visible(scope, kind), assets.c.name == name)))


def get(
    connection: sa.Connection, scope: Scope, kind: Kind, asset_id: str, revision: int | None = None
) -> Asset:
    this = _visible(scope, kind) & (assets.c.id == asset_id)
    found = _assets(connection.execute(_LATEST.where(this))) if is_id(asset_id, kind) else []
    if not found:
        raise _unknown(kind, asset_id)
    if revision is None:
        return found[0]
    if not 1 <= revision <= found[0].revision:
        raise not_found("revision", str(revision), f"The revisions are 1 to {found[0].revision}.")
    return _assets(connection.execute(_EVERY_REVISION.where(this, revisions.c.revision == revision)))[0]


def history(connection: sa.Connection, asset_id: str) -> list[Asset]:
    query = _EVERY_REVISION.where(assets.c.id == asset_id).order_by(revisions.c.revision)
    return _assets(connection.execute(query))


def first_facts(connection: sa.Connection, scope: Scope, kind: Kind, limit: int) -> list[dict[str, Any]]:
    """Of the first revisions of the user's own newest assets."""
    own = _visible(scope, kind) & (assets.c.user == scope.user) & (revisions.c.revision == 1)
    query = sa.select(revisions.c.facts).join_from(assets, revisions).where(own)
    return list(connection.scalars(query.order_by(revisions.c.created_at.desc()).limit(limit)))


def apply(connection: sa.Connection, scope: Scope, change: AssetChange) -> int:
    """Returns the change in stored bytes."""
    asset = change.asset
    own = (assets.c.id == asset.id) & (assets.c.tenant == scope.tenant) & (assets.c.user == scope.user)
    label = {"name": asset.name, "visibility": asset.visibility, "latest_revision": asset.revision}
    if change.base_revision == 0:
        connection.execute(assets.insert(), {"id": asset.id, "kind": asset.kind, **scope._asdict(), **label})
    else:
        latest = connection.scalar(sa.select(assets.c.latest_revision).where(own).with_for_update())
        if latest is None:
            raise _unknown(asset.kind, asset.id)
        check_base_revision(change.base_revision, latest)
        if change.action == "delete":
            return -sum(size for _, size in _delete(connection, own))
        connection.execute(assets.update().where(own), label)
    if change.action == "relabel":
        return 0
    values = {column.name: getattr(asset, column.name) for column in revisions.c[1:]}
    connection.execute(revisions.insert(), {"asset_id": asset.id, **values})
    return asset.size


def check_base_revision(base: int, latest: int) -> None:
    if base != latest:
        message = f"The latest revision is {latest}, not {base}. Nothing was changed. Review it, and retry."
        raise CodedError("REVISION_CONFLICT", message)


def delete_of_deleted_tenants(connection: sa.Connection) -> list[str]:
    """Returns the folders that this frees."""
    deleted = sa.select(schema.tenants.c.id).where(schema.tenants.c.state == "deleted")
    owners = sa.select(assets.c.tenant, assets.c.user).distinct().where(assets.c.tenant.in_(deleted))
    folders = []
    for owner in [Scope(*row) for row in connection.execute(owners)]:
        freed = _delete(connection, (assets.c.tenant == owner.tenant) & (assets.c.user == owner.user))
        usage = ledger.Usage(bytes=-sum(size for _, size in freed))
        tenants.add_stored_bytes(connection, owner.tenant, usage.bytes)
        ledger.record(connection, owner, "delete_assets", usage)
        folders += [folder for folder, _ in freed]
    return folders


def folders(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(revisions.c.folder)))


def _delete(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[tuple[str, int]]:
    doomed = list(connection.scalars(sa.select(assets.c.id).where(which).with_for_update()))
    statement = revisions.delete().where(revisions.c.asset_id.in_(doomed))
    freed = connection.execute(statement.returning(revisions.c.folder, revisions.c.size)).all()
    connection.execute(assets.delete().where(assets.c.id.in_(doomed)))
    return [(row.folder, row.size) for row in freed]


def _visible(scope: Scope, kind: Kind) -> sa.ColumnElement[bool]:
    own_or_shared = (assets.c.user == scope.user) | (assets.c.visibility == "tenant")
    return (assets.c.tenant == scope.tenant) & (assets.c.kind == kind) & own_or_shared


def _assets(rows: Iterable[sa.Row[Any]]) -> list[Asset]:
    fields = (row._asdict() for row in rows)
    return [Asset(owner=Scope(row.pop("tenant"), row.pop("user")), **row) for row in fields]


def _unknown(kind: Kind, asset_id: str) -> CodedError:
    return not_found(kind, asset_id, f"See list_{kind}s.")
