"""Whatever holds a graph, as the bytes of a file that the server reads."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from graph_kernels.errors import quoted
from graphray.client.errors import GraphrayError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Table = TypeVar("Table")


class Tables(NamedTuple, Generic[Table]):
    edges: Table
    nodes: Table


def names_files(argument: str) -> bool:
    return argument.endswith(("filename", "filenames"))


def paths_in(arguments: Mapping[str, Any]) -> dict[str, Path]:
    """The local files that a call names, by the names that they get on the server."""
    paths: dict[str, Path] = {}
    for value in (value for name, value in arguments.items() if names_files(name)):
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, os.PathLike) and paths.setdefault(Path(item).name, Path(item)) != Path(item):
                message = f"Two files are named {quoted(Path(item).name)}. Rename one."
                raise GraphrayError("INVALID_ARGUMENT", message)
    return paths


def with_names(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [with_names(item) for item in value]
    return Path(value).name if isinstance(value, os.PathLike) else value


def is_a(value: object, module: str, name: str) -> bool:
    """Without importing it: whoever holds such a value has done so."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def as_files(source: Any, nodes: Any, options: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """The two as paths, open files or bytes, and the options that are left for the server."""
    if isinstance(source, Tables):
        source, nodes = source.edges, source.nodes if nodes is None else nodes
    if is_a(source, "networkx", "Graph"):
        from graphray.client import networkx_graphs

        options = dict(options)
        roles = options.pop("weight_column", None), options.pop("type_column", None)
        source = networkx_graphs.write(source, *roles)
    elif is_a(source, "torch_geometric.data.data", "BaseData"):
        from graphray.client import pyg_data

        source = pyg_data.write(source)
    return _as_file(source), None if nodes is None else _as_file(nodes), options


def _as_file(source: Any) -> Any:
    is_table = hasattr(source, "__arrow_c_stream__") or is_a(source, "pandas", "DataFrame")
    if not is_table and (isinstance(source, str | os.PathLike | bytes) or hasattr(source, "read")):
        return source
    import pyarrow as pa

    try:
        table = _as_table(source)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise GraphrayError(
            "INVALID_ARGUMENT", f"This {type(source).__name__} is no table: {error}"
        ) from None
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    # Making bytes of it would take four times as long as writing it did.
    return pa.BufferReader(sink.getvalue())


def _as_table(source: Any) -> "pa.Table":
    import pyarrow as pa

    if is_a(source, "pandas", "DataFrame"):
        is_indexed = any(source.index.names) and not {*source.index.names} <= {*source.columns}
        frame = source.reset_index() if is_indexed else source
        columns = [(str(name), _column(values)) for name, values in frame.items()]
        # Labels without a name, such as those of DataFrame.from_dict, may be the nodes' names.
        if not is_indexed and frame.index.dtype.kind == "O" and frame.index.names == [None]:
            columns.append(("index", _column(frame.index)))
        return pa.table([column for _, column in columns], [name for name, _ in columns])
    if hasattr(source, "__arrow_c_stream__"):
        return pa.table(source)
    if isinstance(source, list | tuple) and source and all(isinstance(row, Mapping) for row in source):
        names = dict.fromkeys(name for row in source for name in row)
        return pa.table({str(name): _column([row.get(name) for row in source]) for name in names})
    if isinstance(source, list | tuple) and all(isinstance(row, list | tuple) for row in source):
        columns = [_column(list(values)) for values in zip(*source, strict=True)]
        return pa.table(columns, ["source", "target", "weight"][: len(columns)])
    message = (
        f"This {type(source).__name__} cannot be loaded. Give a path, a DataFrame, an Arrow table, a list "
        "of (source, target[, weight]), a NetworkX graph or a PyG Data."
    )
    raise GraphrayError("INVALID_ARGUMENT", message)


def _column(values: Any) -> "pa.Array":
    """Values of several kinds, such as the ids 7 and "a7", become text."""
    import pyarrow as pa

    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError):
        import pandas as pd

        gaps = pd.Series(values, dtype=object).isna().to_numpy()
        return pa.array([str(value) for value in values], pa.large_string(), mask=gaps)


def read_tables(edges: bytes, nodes: bytes) -> "Tables[pa.Table]":
    import pyarrow as pa
    import pyarrow.parquet

    return Tables(*(pyarrow.parquet.ParquetFile(pa.BufferReader(part)).read() for part in (edges, nodes)))


def read_frames(edges: bytes, nodes: bytes) -> "Tables[pd.DataFrame]":
    return Tables(*map(as_frame, read_tables(edges, nodes)))


def as_frame(table: "pa.Table") -> "pd.DataFrame":
    """Whole numbers with gaps stay whole. As floats, large ones would lose digits."""
    import pandas as pd
    import pyarrow as pa

    frame = table.to_pandas()
    for position, column in enumerate(table.columns):
        if pa.types.is_integer(column.type) and column.null_count:
            whole = column.cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
            frame.isetitem(position, whole)
    return frame
