"""NumPy's NPZ archives. Nothing is ever unpickled."""

import math
import zipfile
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.limits import MAX_ARRAYS, MAX_UNPACKED_BYTES, check_limit, raised
from graph_kernels.formats.named_arrays import parts_from_arrays, plain_column, take_column
from graph_kernels.formats.property_arrays import attach_properties
from graph_kernels.formats.scratch import Scratch
from graph_kernels.formats.signatures import unsupported
from graph_kernels.formats.source import Source
from graph_kernels.formats.tensors import is_torch_archive, read_tensors, renamed
from graph_kernels.graph.assembly import Parts


def read_npz(source: Source) -> Parts:
    if is_torch_archive(source.stream()):
        return parts_from_arrays(renamed(read_tensors(source.stream())), source.reading)
    try:
        with zipfile.ZipFile(source.stream()) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            if not members:
                raise unsupported("ZIP")
            check_limit(len(members), MAX_ARRAYS, "arrays")
            size = sum(member.file_size for member in members)
            check_limit(size, raised(MAX_UNPACKED_BYTES, source.scratch), "unpacked bytes")
            arrays = {
                member.filename.removesuffix(".npy"): _read_array(archive, member, source.scratch)
                for member in members
            }
    except CodedError:
        raise
    # zipfile, the decompressors and NumPy's header parser each fail in many ways of their own.
    except Exception as error:
        message = f"This is not a whole NPZ file ({quoted(str(error))}). Save it again with numpy.savez."
        raise CodedError("INVALID_FILE", message) from None
    types = arrays.pop("property_types", None)
    properties = {kind: _take_properties(arrays, f"{kind}_property.") for kind in ("node", "edge")}
    parts = parts_from_arrays(arrays, source.reading)
    attach_properties(
        parts, properties, types if types is None else str(types), source.options, source.reading
    )
    return parts


def _take_properties(arrays: dict[str, NDArray[Any]], prefix: str) -> dict[str, pa.Array]:
    keys = [key for key in arrays if key.startswith(prefix)]
    return {unquote(key.removeprefix(prefix)): take_column(arrays, key, plain_column) for key in keys}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, scratch: Scratch | None) -> NDArray[Any]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("NumPy does not compress this way")
    with archive.open(member) as stream:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, by_columns, dtype = read_header(stream)
        if dtype.hasobject:
            message = (
                f"{quoted(member.filename)} holds pickled Python objects, which are never loaded. "
                "Save it as a plain array, such as numpy.array(names, dtype=str)."
            )
            raise CodedError("INVALID_FILE", message)
        # NumPy allocates what the header claims before it reads anything.
        if (
            math.prod(max(1, size) for size in shape) * max(1, dtype.itemsize)
            > member.file_size + (0 in shape) * 2**20
        ):
            raise ValueError(f"{member.filename} is cut short")
        if scratch and member.file_size > scratch.block_bytes:
            content = scratch.spooled(iter(lambda: stream.read(1 << 22), b""))
            array = np.ndarray(shape, dtype, content, order="F" if by_columns else "C")
        else:
            stream.seek(0)
            array = np.lib.format.read_array(stream, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
