"""What a process gives to each session that it owns."""

from dataclasses import dataclass

from runtime.config import Settings
from runtime.jobs.ports import Workers
from runtime.store.blobs import Blobs
from runtime.store.database import Database
from runtime.tools.catalog import Catalog


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    blobs: Blobs
    workers: Workers
    catalog: Catalog
