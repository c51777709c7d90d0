"""What a runner gives to each of its runs."""

from dataclasses import dataclass
from typing import Self

from runtime.agents.tokens import TokenWriter
from runtime.calls import ToolCaller
from runtime.config import Settings
from runtime.registry.models import Models
from runtime.registry.outside import OutsideTools
from runtime.store.database import Database


@dataclass(frozen=True)
class RunServices:
    settings: Settings
    database: Database
    tools: ToolCaller
    tokens: TokenWriter
    models: Models
    outside: OutsideTools

    @classmethod
    def of(cls, settings: Settings, database: Database, tools: ToolCaller) -> Self:
        return cls(
            settings,
            database,
            tools,
            TokenWriter(database),
            Models(settings),
            OutsideTools(settings),
        )
