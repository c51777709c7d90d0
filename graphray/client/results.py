"""A tool's reply, and the whole table or file behind it."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_kernels.errors import quoted
from graphray.client import sources, transfers
from graphray.client.errors import GraphrayError
from graphray.client.layout import Layout
from graphray.client.tools import Tools
from graphray.client.wire import Fields, route

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from graphray.client.session import AsyncSession

_TABLE_FORMATS = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".json": "json",
    ".arrow": "arrow",
    ".feather": "arrow",
}
_LONGEST_PAGE = 100_000
_ROWS_SHOWN = 20


class Record(dict[str, Any]):
    """A dict whose items can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no field {name!r}. The fields are {', '.join(self)}.")
        return Record(value) if type(value := self[name]) is dict else value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Reply(Record):
    """The server's JSON, unchanged: `reply.rows`, `reply["value"]`, `reply.evidence.exactness`."""

    picture: bytes = b""

    def __repr__(self) -> str:
        return Layout.of(self, _ROWS_SHOWN).text()

    def _repr_html_(self) -> str:
        if not self.picture:
            return Layout.of(self, _ROWS_SHOWN).html()
        source = f"data:{self['media_type']};base64,{base64.b64encode(self.picture).decode()}"
        caption = Layout.of({"evidence": self.get("evidence")}).html()
        return f'<img alt="The graph" style="max-width:min(100%,800px)" src="{source}">{caption}'

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Otherwise IPython prints it as it does any dict."""
        printer.text(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy holds the fields, and no connection."""
        return Reply, (dict(self),)


class AsyncResult(Reply):
    def __init__(
        self, fields: Fields, session: "AsyncSession", tool: str, arguments: Mapping[str, Any]
    ) -> None:
        super().__init__(fields)
        self._session = session
        self._tool = tool
        self._arguments = arguments

    async def to_arrow(self) -> "pa.Table":
        """The whole table, of which `rows` is the first page. If `nodes` picked the rows, only those."""
        import pyarrow as pa

        is_picked = self._arguments.get("nodes") is not None and self.get("truncated") is False
        if self.get("result_id") and not (is_picked and self.get("rows")):
            content = await transfers.fetch(self._session.wire, self._table_path("arrow"))
            table = pa.ipc.open_file(content).read_all()
            return table[:0] if is_picked else table
        rows = await self._all_rows()
        names = dict.fromkeys(name for row in rows for name in row)
        return pa.table({name: [row.get(name) for row in rows] for name in names})

    async def to_pandas(self) -> "pd.DataFrame":
        """`to_arrow`, as a DataFrame. The evidence is in its `attrs`."""
        frame = await self._session.wire.transport.compute(sources.as_frame, await self.to_arrow())
        frame.attrs = {name: self[name] for name in ("result_id", "evidence") if name in self}
        return frame

    async def save(self, path: transfers.PathLike) -> Path:
        """Writes the file that the tool made, or else its whole table as .csv, .parquet, .arrow or .json."""
        if self.get("artifact_id"):
            return await self._session.download(self["artifact_id"], path)
        if not self.get("result_id"):
            raise GraphrayError(
                "INVALID_ARGUMENT", "This reply has neither a file nor a stored table to save."
            )
        if (table_format := _TABLE_FORMATS.get(Path(path).suffix.lower())) is None:
            message = f"The name {quoted(str(path))} must end in one of {', '.join(_TABLE_FORMATS)}."
            raise GraphrayError("INVALID_ARGUMENT", message)
        return await transfers.save(self._session.wire, self._table_path(table_format), path)

    def _table_path(self, table_format: str) -> str:
        return f"{self._session.path}{route('results', self['result_id'])}?format={table_format}"

    async def _all_rows(self) -> list[Fields]:
        """A look-up stores no table, so its further pages are asked for, from the same version."""
        if "rows" not in self:
            message = f"This reply has no table. Its fields are {', '.join(self)}."
            raise GraphrayError("INVALID_ARGUMENT", message)
        if not self.get("truncated"):
            return list(self["rows"])
        taken = Tools.arguments_of(self._tool)
        if "offset" not in taken:
            raise GraphrayError(
                "INVALID_ARGUMENT", "This reply holds only some rows. Call with a higher `limit`."
            )
        arguments = {**self._arguments, "limit": _LONGEST_PAGE}
        if "graph_version" in taken and "evidence" in self:
            arguments["graph_version"] = self["evidence"]["graph_version"]
        rows: list[Fields] = []
        while True:
            offset = self._arguments.get("offset", 0) + len(rows)
            page = await self._session.call(self._tool, **{**arguments, "offset": offset})
            rows += page["rows"]
            if not (page["truncated"] and page["rows"]):
                return rows
