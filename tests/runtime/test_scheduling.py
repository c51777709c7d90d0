import asyncio
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_kernels.errors import CodedError
from runtime.replies import Reply
from runtime.scheduling.admission import Admission, Capacity, Lane, Ticket
from runtime.scheduling.batch import Step, run_batch
from runtime.scheduling.conflicts import Access, Leases
from runtime.scheduling.rate import RateLimiter
from runtime.tenancy.quotas import Quotas
from runtime.tenancy.scope import Scope, SessionKey

resources = st.frozensets(
    st.sampled_from(["graph", "datasets", "construction:a", "construction:b"]), max_size=2
)
accesses = st.builds(Access, resources, resources, st.sampled_from([False] * 6 + [True]))

CAPACITY = Capacity({Lane.SMALL: 3, Lane.HEAVY: 3}, memory_bytes=10, gpus=3, heavy_sessions=2)
QUOTAS = Quotas(max_running_jobs=2, max_gpus=2)
NOTHING = Access()


def clash(first, second):
    """The rule again, from its definition."""
    touched = (first.reads | first.writes) & (second.reads | second.writes)
    return first.barrier or second.barrier or bool(touched & (first.writes | second.writes))


def ticket(
    job_id, tenant="a", lane=Lane.HEAVY, user="u", session="s", access=NOTHING, quotas=QUOTAS, **needs
):
    return Ticket(
        str(job_id),
        SessionKey(Scope(tenant, user), f"{tenant}{user}{session}"),
        lane,
        quotas,
        access,
        **needs,
    )


@given(st.lists(accesses | st.integers(0, 20), max_size=30))
def test_a_call_holds_its_lease_exactly_when_no_earlier_call_conflicts(steps):
    leases, queue, told = Leases(), {}, set()
    for number, step in enumerate(steps):
        if isinstance(step, Access):
            queue[str(number)] = step
            granted = [str(number)] * leases.request(str(number), step)
        elif queue:
            del queue[leaving := list(queue)[step % len(queue)]]
            granted = leases.release(leaving)
        else:
            continue
        assert told.isdisjoint(granted)
        told.update(granted)
        for position, (call, access) in enumerate(queue.items()):
            is_free = not any(clash(access, earlier) for earlier in list(queue.values())[:position])
            assert leases.holds(call) == (call in told) == is_free


def test_readers_cannot_starve_a_writer():
    leases, read, write = Leases(), Access(reads=frozenset({"graph"})), Access(writes=frozenset({"graph"}))
    assert [leases.request(*call) for call in (("r1", read), ("w2", write), ("r3", read))] == [
        True,
        False,
        False,
    ]
    assert leases.release("r1") == ["w2"]
    assert leases.release("w2") == ["r3"]


tickets = st.fixed_dictionaries(
    {
        "tenant": st.sampled_from("ab"),
        "user": st.sampled_from("uv"),
        "session": st.sampled_from("st"),
        "access": accesses,
        "lane": st.just(Lane.SMALL),
    }
).flatmap(
    lambda small: (
        st.just(small)
        | st.fixed_dictionaries({"memory_bytes": st.integers(0, 10), "gpus": st.integers(0, 2)}).map(
            lambda needs: small | needs | {"lane": Lane.HEAVY}
        )
    )
)


def check_limits(admission):
    running = list(admission.running.values())
    assert sum(job.gpus for job in running) <= CAPACITY.gpus
    for lane in Lane:
        in_lane = [job for job in running if job.lane is lane]
        assert len(in_lane) <= CAPACITY.slots[lane]
        assert sum(job.memory_bytes for job in in_lane) <= CAPACITY.memory_bytes
        for tenant in "ab":
            own = [job for job in in_lane if job.tenant == tenant]
            assert len(own) <= QUOTAS.max_running_jobs
            assert sum(job.gpus for job in own) <= QUOTAS.max_gpus
    for first, second in itertools.combinations(running, 2):
        if first.session.scope == second.session.scope:
            shared = (
                Access(job.access.reads - {"graph"}, job.access.writes - {"graph"}) for job in (first, second)
            )
            assert not clash(*shared)


@given(st.lists(tickets | st.integers(0, 20), max_size=30))
def test_admission_keeps_every_limit_and_starts_every_job_once(steps):
    admission, started, asked = Admission(CAPACITY), [], []
    for number, step in enumerate(steps):
        if isinstance(step, dict):
            asked.append(ticket(number, **step))
            started += admission.request(asked[-1]) + admission.request(asked[-1])
        elif admission.running:
            started += admission.release(list(admission.running)[step % len(admission.running)])
        check_limits(admission)
    while admission.running:
        started += admission.release(next(iter(admission.running)))
        check_limits(admission)
    assert sorted(job.job_id for job in started) == sorted(job.job_id for job in asked)


def test_tenants_take_turns_however_many_jobs_one_has_queued():
    admission = Admission(Capacity({Lane.SMALL: 1, Lane.HEAVY: 1}, 10, 0, 2))
    for number, tenant in enumerate("aaaaabbcc"):
        admission.request(ticket(number, tenant))
    order = ""
    while admission.running:
        (running,) = admission.running.values()
        order += running.tenant
        admission.release(running.job_id)
    assert order == "abcabcaaa"


def test_heavy_jobs_cannot_fill_the_small_lane():
    admission = Admission(CAPACITY)
    for number in range(20):
        admission.request(ticket(number, "ab"[number % 2], memory_bytes=3))
    assert admission.request(small := ticket("small", "a", Lane.SMALL)) == [small]


def test_only_one_users_sessions_conflict_and_only_over_the_users_resources():
    admission = Admission(Capacity({Lane.SMALL: 9, Lane.HEAVY: 9}, 10, 0, 9))

    def starts(number, resource, **where):
        return bool(
            admission.request(
                ticket(number, access=Access(writes=frozenset({resource})), quotas=Quotas(), **where)
            )
        )

    assert starts(1, "datasets")
    assert not starts(2, "datasets", session="other")
    assert starts(3, "datasets", user="other")
    assert starts(4, "graph")
    assert starts(5, "graph", session="other")


def test_heavy_jobs_leave_actors_for_everything_else():
    admission = Admission(CAPACITY)
    assert [bool(admission.request(ticket(name, session=name, quotas=Quotas()))) for name in "xyz"] == [
        True,
        True,
        False,
    ]


def test_one_tenant_cannot_fill_the_small_lane():
    admission = Admission(CAPACITY)
    for number in range(9):
        admission.request(ticket(number, "a", Lane.SMALL, quotas=Quotas()))
    assert admission.request(other := ticket("other", "b", Lane.SMALL)) == [other]


def test_a_large_job_is_not_overtaken_for_ever():
    admission = Admission(CAPACITY)
    admission.request(ticket("first", "a", memory_bytes=4))
    assert not admission.request(large := ticket("large", "b", memory_bytes=9))
    assert not admission.request(ticket("later", "a", memory_bytes=4))
    assert admission.release("first") == [large]


@pytest.mark.parametrize(
    ("needs", "message"), [({"memory_bytes": 3 * 2**20}, "about 3 MiB"), ({"gpus": 3}, "quota is 2")]
)
def test_a_job_that_can_never_fit_is_refused_with_the_figures(needs, message):
    with pytest.raises(CodedError, match=message):
        Admission(CAPACITY).request(ticket(1, **needs))


@given(st.lists(st.tuples(accesses, st.booleans(), st.integers(0, 3)), max_size=8))
def test_a_batch_follows_the_conflict_rule_and_stops_after_a_failure(calls):
    began, ended = {}, set()

    def step(position, access, succeeds, ticks):
        async def run():
            began[position] = set(ended)
            for _ in range(ticks):
                await asyncio.sleep(0)
            ended.add(position)
            return Reply(200, b"{}") if succeeds else Reply.failure(CodedError("NOT_APPROVED", "No."))

        return Step(access, run)

    replies = asyncio.run(run_batch([step(position, *call) for position, call in enumerate(calls)]))
    for position, (access, _, _) in enumerate(calls):
        earlier = {other for other in range(position) if clash(calls[other][0], access)}
        is_blocked = any(replies[other].failed for other in earlier)
        assert (replies[position].json().get("code") == "TOOL_DEPENDENCY_BLOCKED") == is_blocked
        assert position not in began if is_blocked else earlier <= began[position]


def test_calls_that_do_not_conflict_overlap():
    async def batch():
        together = asyncio.Barrier(2)

        async def run():
            await together.wait()
            return Reply(200, b"{}")

        return await asyncio.wait_for(run_batch([Step(Access(reads=frozenset({"graph"})), run)] * 2), 30)

    assert [reply.status for reply in asyncio.run(batch())] == [200, 200]


def test_the_rate_limit_is_each_tenants_own_and_refills():
    limiter = RateLimiter()
    assert [limiter.allows("a", 2, now=0) for _ in range(3)] == [True, True, False]
    assert limiter.allows("b", 2, now=0)
    assert [limiter.allows("a", 2, now=0.5) for _ in range(2)] == [True, False]
