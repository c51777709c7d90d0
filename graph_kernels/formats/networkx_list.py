"""What NetworkX's `write_edgelist` writes by default: `source target {'weight': 2}`."""

import re
from functools import cache

import pyarrow as pa

from graph_kernels.errors import CodedError, quoted
from graph_kernels.formats.json_values import columns_of
from graph_kernels.formats.listing import Listing, parts_of
from graph_kernels.formats.lists import parse_literal
from graph_kernels.formats.source import Source
from graph_kernels.graph.assembly import Parts

_EDGE = re.compile(r"\s*(\S+)[ \t](\S+)[ \t](\{.*\})\s*")


def read_networkx_list(source: Source) -> Parts:
    sources, targets, attributes = [], [], []
    parse = cache(parse_literal)
    for number, line in enumerate(map(bytes.decode, source.utf8().splitlines()), 1):
        if (edge := _EDGE.fullmatch(line)) and type(record := parse(edge[3])) is dict:
            sources.append(edge[1])
            targets.append(edge[2])
            attributes.append(record)
        elif line.strip() and not line.startswith("#"):
            message = (
                f"Line {number}, {quoted(line)}, is not two names without spaces and a dictionary of plain "
                "values. Write the graph as GraphML instead."
            )
            raise CodedError("INVALID_FILE", message)
    ids, starts, ends = (pa.array(names, pa.large_string()) for names in ([], sources, targets))
    listing = Listing(ids, {}, starts, ends, columns_of(attributes, "edge"), None)
    return parts_of(listing, source.options, source.reading)
