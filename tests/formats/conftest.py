import io
import re
from functools import partial

import numpy as np
import pytest

from graph_kernels.errors import CodedError
from graph_kernels.formats.load import read_graph
from graph_kernels.formats.options import ReadOptions
from graph_kernels.formats.scratch import Scratch
from tests.support.graphs import contents


class Loader:
    """Reads text, bytes or a dictionary of arrays as an uploaded file.

    Each is also streamed, in a few blocks, and must give the same graph and account, or the same refusal.
    """

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, content, filename="upload.txt", *, nodes=None, onto=None, **options):
        nodes_file = nodes and (self._write("nodes", nodes), "nodes.csv")
        path = self._write("edges", content)
        read = partial(read_graph, path, filename, ReadOptions(**options), nodes_file=nodes_file, onto=onto)
        size = path.stat().st_size
        scratch = Scratch(self.folder, block_bytes=size // 5 + 1, block_rows=size // 50 + 1)
        try:
            graph, reading = read()
        except CodedError as refusal:
            with pytest.raises(CodedError, match=re.escape(refusal.message)):
                read(scratch=scratch)
            raise
        streamed, its_reading = read(scratch=scratch)
        assert (contents(streamed), its_reading) == (contents(graph), reading)
        return graph, reading

    def refusal(self, *arguments, **options):
        with pytest.raises(CodedError) as caught:
            self(*arguments, **options)
        return f"{caught.value.code}: {caught.value.message}"

    def _write(self, name, content):
        if isinstance(content, dict):
            buffer = io.BytesIO()
            np.savez_compressed(buffer, **content)
            content = buffer.getvalue()
        path = self.folder / name
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    return Loader(tmp_path_factory.mktemp("uploads"))
