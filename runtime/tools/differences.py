"""Comparing two versions."""

from pydantic import Field

from graph_kernels.errors import CodedError
from graph_kernels.graph.container import Columns
from graph_kernels.tables import Table
from runtime.sessions.manifest import Manifest, Version
from runtime.tools.analysis import Analysed
from runtime.tools.context import Context
from runtime.tools.declaration import GRAPH, Cost, Estimate, tool
from runtime.tools.fields import GraphVersion, Whole
from runtime.tools.paging import Paged, fitting, table_page

_NAMES_BYTES = 400
# If every edge differs, each has a row.
_BYTES_PER_ELEMENT = 200
_WORK_PER_ELEMENT = 2


class DiffArguments(Paged):
    base_version: Whole | None = Field(None, description="The older side. Left out: the newer one's parent.")
    graph_version: GraphVersion = None


class Difference(Analysed):
    base_version: int
    graph_version: int
    identical: bool
    direction_changed: bool
    nodes_added: int
    nodes_removed: int
    nodes_changed: int
    edges_added: int
    edges_removed: int
    edges_changed: int
    node_properties_added: list[str]
    node_properties_removed: list[str]
    edge_properties_added: list[str]
    edge_properties_removed: list[str]


def _versions(arguments: DiffArguments, manifest: Manifest) -> tuple[Version, Version]:
    newer = manifest.version(arguments.graph_version)
    base = newer.parent if arguments.base_version is None else arguments.base_version
    if base is None:
        message = f"No version came before version {newer.graph_version}. Give base_version."
        raise CodedError("INVALID_ARGUMENT", message)
    return manifest.version(base), newer


def _estimate(arguments: DiffArguments, manifest: Manifest) -> Estimate:
    elements = sum(version.num_nodes + version.num_edges for version in _versions(arguments, manifest))
    return Estimate(elements * _WORK_PER_ELEMENT, elements * _BYTES_PER_ELEMENT)


@tool(Cost.TASK, reads=(GRAPH,), estimate=_estimate)
def diff_graph_versions(context: Context, arguments: DiffArguments) -> Difference:
    """What changed from base_version to graph_version: a row for each node or edge added or removed, and for
    each value changed."""
    from graph_kernels.graph.comparison import differences

    base, newer = (version.graph_version for version in _versions(arguments, context.manifest))
    old, new = context.graph(base), context.graph(newer)
    rows, counts = differences(old, new)
    properties = {
        "node_properties_added": _only_in(new.node_properties, old.node_properties),
        "node_properties_removed": _only_in(old.node_properties, new.node_properties),
        "edge_properties_added": _only_in(new.edge_properties, old.edge_properties),
        "edge_properties_removed": _only_in(old.edge_properties, new.edge_properties),
    }
    # Removed nodes have no index in the newer version, so names are stored as text.
    table = Table(new.names, {name: rows[name].combine_chunks() for name in rows.column_names}, None, ())
    matching = "by id" if old.lineage == new.lineage else "by their ends and type, as they were loaded apart"
    evidence = context.evidence(new, newer, f"Edges were matched {matching}.", scope=f"since version {base}")
    direction_changed = old.is_directed != new.is_directed
    return Difference(
        base_version=base,
        graph_version=newer,
        identical=not (len(rows) or direction_changed or any(properties.values())),
        direction_changed=direction_changed,
        **counts,
        **properties,
        **table_page(context, table, arguments),
        result_id=context.stage_table(table, evidence),
        evidence=evidence,
    )


def _only_in(these: Columns, those: Columns) -> list[str]:
    return fitting([name for name in these if name not in those], _NAMES_BYTES)
