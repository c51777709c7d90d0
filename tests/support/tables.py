"""Builds graphs from tables on a bench, and reads them back."""

import pytest

from graph_kernels.errors import CodedError


def construct(bench, files, **arguments):
    """Uploads the files, and makes their graph the active one."""
    filenames = [bench.upload(filename, content) for filename, content in files.items()]
    built = bench.call("construct_graph", filenames=filenames, **arguments)
    bench.call("load_constructed_graph", dataset_id=built["dataset_id"])
    return built


def select(bench, sql):
    return [tuple(row.values()) for row in bench.table(bench.call("query_graph", sql=sql))]


def edges(bench, columns="source, type, target"):
    return select(bench, f"SELECT {columns} FROM edges ORDER BY edge_id")


def references(built):
    return {key["column"]: key["references"] for key in built["report"]["foreign_keys"]}


def refusal(call, /, *arguments, **named):
    with pytest.raises(CodedError) as refused:
        call(*arguments, **named)
    return refused.value
