"""A real job that spends minutes inside one compiled loop."""

RING = "\n".join(f"{node},{(node + 1) % 20_001}" for node in range(20_001))
# On a long undirected ring, a walk that almost never restarts takes millions of steps to settle.
SLOW = {"damping": 0.999999, "personalization": {"0": 1}}


def ring_session(api):
    session = api.new_session()
    session.load_file("ring.csv", RING, directed=False)
    return session


def start_slow_job(session):
    return session.start("node_centrality", **SLOW)
