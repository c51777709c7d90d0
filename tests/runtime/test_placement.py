from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from runtime.scheduling.admission import Lane, Ticket
from runtime.scheduling.conflicts import Access
from runtime.scheduling.placement import Placement, least_crowded
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import Scope, SessionKey

CORES = st.dictionaries(st.sampled_from("abcd"), st.integers(0, 4), min_size=1).filter(
    lambda c: any(c.values())
)


def ticket(job_id, lane, home):
    return Ticket(str(job_id), SessionKey(Scope("t", "u"), "s"), lane, Quotas(), Access(), home=home)


@given(CORES, st.integers(1, 5))
def test_actors_are_spread_in_proportion_to_cores(cores, each):
    taken = []
    for _ in range(each * sum(cores.values())):
        taken.append(least_crowded(cores, taken))
    assert Counter(taken) == +Counter({node: each * count for node, count in cores.items()})


@given(CORES, st.data())
def test_a_heavy_job_stays_with_its_graph_until_that_node_is_full(cores, data):
    placement, busy = Placement(cores, node_memory_bytes=100), Counter()
    for number in range(sum(cores.values())):
        home = data.draw(st.sampled_from(sorted(cores)))
        node, threads = placement.place(ticket(number, Lane.HEAVY, home))
        assert (node == home) == (busy[home] < cores[home])
        busy[node] += 1
        assert 1 <= threads <= cores[node]
    assert busy == +Counter(cores)
    assert placement.place(ticket("small", Lane.SMALL, home)) == (home, 1)
