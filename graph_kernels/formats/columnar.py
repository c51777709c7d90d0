"""Parquet and Arrow files."""

from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import MAX_CELLS, MAX_FILE_BYTES, check_limit, check_table_size, raised
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.source import Source
from graph_kernels.formats.table import Table, typed_table


def read_columnar(source: Source) -> Table:
    try:
        table = _parquet(source) if source.reading.format == "parquet" else _arrow(source)
        # Arrow trusts a file's offsets unless asked to check them.
        table.validate(full=True)
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        check_limit(
            sum(map(_unpacked_bytes, table.columns)),
            raised(MAX_FILE_BYTES, source.scratch),
            "bytes in a table",
        )
        columns = [
            (name, _joined(column, source.scratch))
            for name, column in zip(table.column_names, table.columns, strict=True)
            if not (name == "__index_level_0__" and pa.types.is_integer(column.type))
        ]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        message = f"The {source.reading.format} file is damaged or cut short: {quoted(str(error), 120)}."
        raise CodedError("INVALID_FILE", message) from None
    return typed_table(columns, source.reading, scratch=source.scratch)


def _parquet(source: Source) -> pa.Table:
    metadata = pyarrow.parquet.read_metadata(source.stream())
    scratch = source.scratch
    check_table_size(metadata.num_rows, metadata.num_columns, scratch)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    size = sum(group.total_byte_size for group in groups)
    check_limit(size, raised(MAX_FILE_BYTES, scratch), "bytes in a table")
    # `column` aborts the process on a damaged description. Reading a row checks them all, and raises instead.
    next(
        pyarrow.parquet.ParquetFile(source.stream(), metadata=metadata, pre_buffer=True).iter_batches(1), None
    )
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    check_limit(sum(chunk.num_values for chunk in chunks), raised(MAX_CELLS, scratch), "values")
    # Some writers give a group's size as it is packed.
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_limit(size, raised(MAX_FILE_BYTES, scratch), "bytes in a table")
    # Kept as dictionaries, repeated texts can be measured before they are spelled out.
    texts = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    texts &= set(metadata.schema.to_arrow_schema().names)
    file = pyarrow.parquet.ParquetFile(source.stream(), metadata=metadata, read_dictionary=[*texts])
    if not scratch:
        return file.read()
    by_group = (file.iter_batches(scratch.block_rows, [number]) for number in range(len(groups)))
    return scratch.table(file.schema_arrow, _within_limits(chain.from_iterable(by_group), scratch))


def _arrow(source: Source) -> pa.Table:
    if source.content[:6].tobytes() == b"ARROW1":
        reader = pa.ipc.open_file(source.stream())
        stream = map(reader.get_batch, range(reader.num_record_batches))
    else:
        stream = reader = pa.ipc.open_stream(source.stream())
    batches = _within_limits(stream, scratch := source.scratch)
    return scratch.table(reader.schema, batches) if scratch else pa.Table.from_batches(batches, reader.schema)


def _within_limits(batches: Iterable[pa.RecordBatch], scratch: Scratch | None) -> Iterator[pa.RecordBatch]:
    rows = size = 0
    for batch in batches:
        rows, size = rows + batch.num_rows, size + sum(map(_own_bytes, batch.columns))
        check_table_size(rows, batch.num_columns, scratch)
        check_limit(size, raised(MAX_FILE_BYTES, scratch), "bytes in a table")
        if scratch:
            # Copying it to disk already trusts its offsets.
            batch.validate(full=True)
        yield batch


def _own_bytes(column: pa.Array) -> int:
    """Batches share their dictionaries."""
    return int((column.indices if pa.types.is_dictionary(column.type) else column).get_total_buffer_size())


def _unpacked_bytes(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return int(column.nbytes)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(chunk).as_py() or 0 for chunk in lengths)


def _joined(column: pa.ChunkedArray, scratch: Scratch | None) -> pa.Array:
    return scratch.map(_plain, column) if scratch else _plain(column)


def _plain(column: pa.ChunkedArray) -> pa.Array:
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return pa.array([value and str(value) for value in column.to_pylist()], pa.large_string())
        return _plain(pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type))
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    if kind in (pa.string(), pa.string_view()):
        kind = pa.large_string()
    return column.cast(kind).combine_chunks()
