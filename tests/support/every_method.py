"""A call of every method of every analysis, with only the arguments that it cannot do without."""

from runtime.tools.analysis import AnalysisArguments
from runtime.tools.catalog import CATALOG

# The refusals after which a graph of another shape may do.
UNSUITABLE = ("UNSUPPORTED_GRAPH", "UNSUPPORTED_MULTIGRAPH_OPERATION", "NOT_A_DAG")


def every_method(first, middle, last):
    """Yields the tool, the method and the arguments. The graph needs weights, and `group` and `score`."""
    pair = {"source": first, "target": last}
    # By the method's name or its tool's.
    needs = [
        (pair, "all_shortest_paths has_path lowest_common_ancestor maximum_flow minimum_cut"),
        ({"source": first}, "bfs_tree dominance_frontiers immediate_dominators random_walk shortest_path"),
        ({"node": middle}, "ancestors descendants ego_graph"),
        ({"k": 3}, "k_core k_corona k_truss"),
        ({**pair, "max_length": 6}, "all_simple_paths"),
        ({"create_version": False}, "subgraph_extraction"),
        ({"edge_where": "weight > 50"}, "filter"),
        ({"edges": [[first, middle]]}, "is_matching"),
        ({"nodes": [first, middle]}, "node_subset"),
        ({"num_communities": 5}, "asyn_fluidc"),
        ({"properties": ["score"]}, "knn"),
        ({"property": "group"}, "partition_quality"),
        ({"terminals": [first, middle, last]}, "steiner_tree"),
    ]
    for name, tool in CATALOG.items():
        if issubclass(tool.arguments, AnalysisArguments):
            choice = tool.input_schema["properties"].get("method")
            for method in choice.get("enum", [choice.get("const")]) if choice else [""]:
                arguments = {"method": method} if method else {}
                for needed, names in needs:
                    arguments |= needed if {name, method} & set(names.split()) else {}
                yield name, method, arguments
