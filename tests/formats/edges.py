def edges(graph):
    """(source, target) for each edge, or (source, target, weight) if the graph has weights."""
    names = graph.names.to_pylist()
    columns = [[names[index] for index in ends] for ends in (graph.sources, graph.targets)]
    if graph.weights is not None:
        columns.append(graph.weights.tolist())
    return list(zip(*columns, strict=True))
