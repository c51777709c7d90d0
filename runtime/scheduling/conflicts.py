"""The one conflict rule, and the pure state machine that admits calls by it."""

from collections.abc import Sequence
from dataclasses import dataclass

from runtime.tenancy.scope import Scope

# A resource is `kind` or `kind:name`. These kinds belong to the user; all others to one session.
_USER_SCOPED_KINDS = frozenset({"datasets", "construction", "models", "model"})


@dataclass(frozen=True, slots=True)
class Access:
    """What a call touches. A barrier conflicts with every other call of its session."""

    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    barrier: bool = False

    def conflicts_with(self, other: "Access") -> bool:
        return (
            self.barrier
            or other.barrier
            or not self.writes.isdisjoint(other.writes)
            or not self.writes.isdisjoint(other.reads)
            or not self.reads.isdisjoint(other.writes)
        )

    def __or__(self, other: "Access") -> "Access":
        return Access(self.reads | other.reads, self.writes | other.writes, self.barrier or other.barrier)

    def across_sessions(self, scope: Scope) -> "Access":
        """The part that the user's other sessions can conflict with, and no other user can."""

        def shared(resources: frozenset[str]) -> frozenset[str]:
            kept = (name for name in resources if name.partition(":")[0] in _USER_SCOPED_KINDS)
            return frozenset(f"{scope.tenant}/{scope.user}/{name}" for name in kept)

        return Access(shared(self.reads), shared(self.writes))


BARRIER = Access(barrier=True)


def predecessors(accesses: Sequence[Access]) -> list[list[int]]:
    """For each call of a batch, the earlier calls that it must follow."""
    return [
        [earlier for earlier in range(position) if accesses[earlier].conflicts_with(access)]
        for position, access in enumerate(accesses)
    ]


class Leases:
    """A call holds its lease once no earlier call that conflicts with it remains.

    Waiting calls block later ones just as running calls do, so a stream of readers cannot starve a writer.
    """

    def __init__(self) -> None:
        self._requests: dict[str, Access] = {}
        self._held: set[str] = set()

    def would_grant(self, access: Access) -> bool:
        return not any(access.conflicts_with(earlier) for earlier in self._requests.values())

    def holds(self, call_id: str) -> bool:
        return call_id in self._held

    def request(self, call_id: str, access: Access) -> bool:
        """Joins the queue, and says whether the lease is granted at once."""
        if self.would_grant(access):
            self._held.add(call_id)
        self._requests[call_id] = access
        return call_id in self._held

    def release(self, call_id: str) -> list[str]:
        """Leaves the queue, holding or not, and returns the calls that are granted as a result."""
        self._requests.pop(call_id, None)
        self._held.discard(call_id)
        granted = []
        ahead: Access | None = None
        for other_id, access in self._requests.items():
            if other_id not in self._held and (ahead is None or not access.conflicts_with(ahead)):
                granted.append(other_id)
            ahead = access if ahead is None else ahead | access
        self._held.update(granted)
        return granted
