"""A token bucket for each tenant's requests."""


class RateLimiter:
    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}

    def allows(self, tenant: str, per_second: float, now: float) -> bool:
        """Takes one token if there is one. A second's worth may come in a burst."""
        burst = max(per_second, 1)
        tokens, counted_at = self._buckets.get(tenant, (burst, now))
        tokens = min(burst, tokens + (now - counted_at) * per_second)
        if tokens >= 1:
            self._buckets[tenant] = (tokens - 1, now)
        return tokens >= 1
