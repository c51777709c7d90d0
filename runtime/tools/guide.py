"""What holds for every tool, said once so that no schema need repeat it."""

# A tool's listed schema leaves out a description that stands here under the argument's name.
SHARED_ARGUMENTS = {
    "limit": "How many rows to return, up to 100,000 a call.",
    "nodes": "Show only these nodes' rows. The analysis still covers the whole graph.",
    "graph_version": "A kept version. Left out: the active one.",
    "node_types": "Analyse only the nodes of these types.",
    "edge_types": "Analyse only the edges of these types.",
    "node_where": "Analyse only the nodes that meet this SQL condition on their properties.",
    "edge_where": "Analyse only the edges that meet this SQL condition on their properties.",
    "treat_as_undirected": "Ignore the direction of edges.",
    "direction": "Follow edges forwards, backwards or either way.",
    "use_weight": "False counts each edge as 1. Left out: as the tool's description says.",
    "weight_property": "The edge property to use as the weight.",
    "parallel_edges": "How edges between the same two nodes merge. Left out: the method's own rule.",
    "strict": "Refuse any answer that is not exact, and run an exact one however long it takes.",
    "max_results": "An enumeration stops after this many; the evidence says so.",
    "directed": "Whether edges run one way. Left out: as the file declares, else by its structure.",
    "append": "Add to the active graph instead of replacing it.",
    "wait": "Seconds to wait for the job to end, up to 3600.",
    "full": "Show every value whole, however long the reply.",
}
SHARED_DEFAULTS = {"limit": 20, "seed": 42, "max_results": 10_000}
# Described only in the reference: a file's layout is detected, and a refusal explains the one that it needs.
LAYOUT_ARGUMENTS = (
    "source_column",
    "target_column",
    "weight_column",
    "type_column",
    "name_column",
    "sheet",
    "column_types",
    "header",
    "delimiter",
    "decimal",
    "encoding",
    "comments",
    "skip_lines",
    "day_first",
    "default_weight",
)

CITING = (
    "Cite an answer by its result_id and evidence. A reply that holds only a job_id is still running: "
    "wait for it with get_job_result."
)
# For a model's prompt, beside the tools.
TOOL_GUIDE = "\n".join(
    [
        "Weights are a cost to paths and spanning trees, a capacity to flows and cuts, and a strength to "
        "communities, PageRank, eigenvector and Katz. Other measures count hops unless use_weight=true.",
        "A reply shows the first rows of a stored table; get_result pages or sorts it by its result_id. "
        "Its evidence gives the version, direction and weights used, and says whether the answer is exact.",
        "These arguments mean the same in every tool that does not describe them itself:",
        *(f"- {name}: {meaning}" for name, meaning in SHARED_ARGUMENTS.items()),
        f"Defaults: {', '.join(f'{name}={value}' for name, value in SHARED_DEFAULTS.items())}; "
        "otherwise false, zero or none.",
        "parallel_edges is min, max, sum or simple.",
        "A file's layout is detected. Name a column by its header, or by its position counted from 1.",
    ]
)
