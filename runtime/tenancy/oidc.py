"""Bearer tokens signed by the configured OpenID Connect issuer."""

import asyncio
import logging
import math
import time
from typing import Any

import httpx2
import jwt
from pydantic import TypeAdapter, ValidationError

from graph_kernels.errors import CodedError, quoted
from runtime.config import Settings
from runtime.ids import digest
from runtime.store.keys import Key
from runtime.tenancy.scope import OPERATOR_SCOPE, ScopeName

# A key that the issuer has withdrawn is trusted for at most this long, if the issuer can be reached.
REFRESH_SECONDS = 300
# Tokens that name unknown keys cannot make a replica ask the issuer more often than this.
PAUSE_SECONDS = 1
_FETCH_SECONDS = 5
_CLOCK_SKEW_SECONDS = 60
# None with a shared secret, since the issuer's keys are public.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)] + ["EdDSA"]
_NAME: TypeAdapter[str] = TypeAdapter(ScopeName)

_log = logging.getLogger("graphray")


class Issuer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = -math.inf
        self._was_reached = False
        self._refresh: asyncio.Task[None] | None = None

    async def verify(self, token: str) -> Key:
        """The token, as the member's key that it stands for."""
        try:
            # Checked first, so that another issuer's token causes no fetch.
            issuer = jwt.decode(token, options={"verify_signature": False}).get("iss")
            if not isinstance(issuer, str) or issuer.rstrip("/") != self._url:
                raise jwt.InvalidIssuerError("Its issuer is not GRAPHRAY_OIDC_ISSUER")
            claims = jwt.decode(
                token,
                await self._key(jwt.get_unverified_header(token).get("kid")),
                _ALGORITHMS,
                {"require": ["exp", "aud"]},
                audience=self._settings.oidc_audience,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWTError as error:
            raise CodedError("UNAUTHENTICATED", f"The token is refused. {error}.") from None
        tenant = self._settings.oidc_tenant or _name(claims, self._settings.oidc_tenant_claim)
        user = _name(claims, self._settings.oidc_user_claim)
        if (tenant, user) == OPERATOR_SCOPE:
            raise CodedError("FORBIDDEN", "A token cannot stand for the operator.")
        return Key("oidc", tenant, user, "member", 0, float(claims["exp"]))

    @property
    def _url(self) -> str:
        return (self._settings.oidc_issuer or "").rstrip("/")

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        asked_at = time.monotonic()
        if key_id in self._keys and asked_at - self._fetched_at > REFRESH_SECONDS:
            # Nobody waits for this, so known keys go on working while the issuer is down.
            self._refreshing()
        # A fetch that began before the token came may have missed its key.
        while key_id not in self._keys and self._fetched_at < asked_at:
            await asyncio.shield(self._refreshing())
        if key_id in self._keys:
            return self._keys[key_id]
        if not self._was_reached:
            raise CodedError("UNAVAILABLE", "The keys of GRAPHRAY_OIDC_ISSUER cannot be fetched. Try again.")
        raise jwt.InvalidTokenError("Its key is not one of the issuer's")

    def _refreshing(self) -> asyncio.Task[None]:
        if self._refresh is None or self._refresh.done():
            self._refresh = asyncio.create_task(self._fetch())
        return self._refresh

    async def _fetch(self) -> None:
        await asyncio.sleep(max(0, self._fetched_at + PAUSE_SECONDS - time.monotonic()))
        began_at = time.monotonic()
        try:
            async with asyncio.timeout(_FETCH_SECONDS), httpx2.AsyncClient() as http:
                discovery = await http.get(f"{self._url}/.well-known/openid-configuration")
                published = await http.get(discovery.raise_for_status().json()["jwks_uri"])
            keys = jwt.PyJWKSet.from_dict(published.raise_for_status().json()).keys
        except Exception as error:
            _log.error("the issuer's keys cannot be fetched", exc_info=error)
            self._was_reached = False
        else:
            signing = [key for key in keys if key.public_key_use in ("sig", None)]
            # An issuer with one key need not name it in its tokens.
            self._keys = {key.key_id: key for key in signing} | (
                {None: signing[0]} if len(signing) == 1 else {}
            )
            self._was_reached = True
        self._fetched_at = began_at


def _name(claims: dict[str, Any], claim: str) -> str:
    value = claims.get(claim)
    if type(value) not in (str, int) or value == "":
        raise CodedError("FORBIDDEN", f"The token needs the claim {quoted(claim)}, as text.")
    if claim == "email" and claims.get("email_verified") in (False, "false"):
        raise CodedError("FORBIDDEN", "The token's email is not verified.")
    try:
        return _NAME.validate_python(str(value))
    except ValidationError:
        # Issuers choose subjects freely, and a name here must be plain.
        return f"oidc:{digest(value)}"
