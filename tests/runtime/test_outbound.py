"""The guard, on made-up resolver answers. Only servers of these tests, on loopback, are connected to."""

import httpx2
import pytest

from graph_kernels.errors import CodedError
from runtime.outbound import Outbound
from tests.support.loopback import Recorder

pytestmark = pytest.mark.anyio

PUBLIC = "93.184.215.14"


def answering(*answers):
    """A resolver that gives each answer in turn, and then repeats the last."""
    remaining = list(answers)

    async def resolve(host):
        return remaining.pop(0) if len(remaining) > 1 else remaining[0]

    return resolve


async def passes(url, addresses, allowed=()):
    try:
        await Outbound(allowed, answering(addresses)).check(url)
    except CodedError:
        return False
    return True


async def test_one_private_address_among_the_answers_refuses_the_name():
    private = """0.0.0.0 127.9.9.9 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.9 224.0.0.1
        255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1
        64:ff9b:1::1 2002:a00:1::1 2001::1""".split()  # noqa: SIM905
    assert [address for address in private if await passes("http://a.example", [PUBLIC, address])] == []
    assert await passes(
        "http://a.example", [PUBLIC, "2606:2800:21f::1", f"64:ff9b::{PUBLIC}", f"::ffff:{PUBLIC}"]
    )


@pytest.mark.parametrize(
    ("entry", "allowed", "refused"),
    [
        ("Hooks.example", "http://HOOKS.example.:81/x", "http://hooks.example.org"),
        ("hooks.example:443", "https://hooks.example", "http://hooks.example"),
        ("*.corp.example", "http://a.corp.example", "http://notcorp.example"),
        ("[fd00::1]:81", "http://[fd00::1]:81", "http://[fd00::1]:82"),
    ],
)
async def test_the_operator_allows_just_what_is_named(entry, allowed, refused):
    assert [await passes(url, ["10.0.0.1"], [entry]) for url in (allowed, refused)] == [True, False]


async def test_the_operator_allows_a_network():
    addresses = ("10.1.0.9", "10.2.0.9")
    assert [await passes("http://a.example", [one], ["10.1.0.0/16"]) for one in addresses] == [True, False]


async def test_what_is_no_web_url_is_refused():
    urls = [
        "",
        "a.example",
        "file:///x",
        "http://",
        "http://a:99999",
        "http://a:0",
        "http://u:p@a",
        "http://a/\n",
    ]
    urls += ["http://[", "http://a\x00"]
    assert [url for url in urls if await passes(url, [PUBLIC])] == []


async def test_the_checked_address_is_the_one_connected_to():
    resolver = answering(["127.0.0.1"], ["127.0.0.2"])
    with Recorder() as server:
        async with httpx2.AsyncClient(transport=Outbound(["127.0.0.1"], resolver).transport()) as client:
            url = f"http://changing.example:{server.server_port}"
            assert (await client.get(url)).status_code == 200
            with pytest.raises(CodedError, match="private address"):
                await client.get(url)
    assert [request.headers["host"] for request in server.received] == [url.removeprefix("http://")]


async def test_a_redirect_meets_the_same_check():
    with Recorder() as inside, Recorder(lambda received: (307, {"Location": inside.url}, {})) as outside:
        transport = Outbound(["outside.example"], answering(["127.0.0.1"])).transport()
        async with httpx2.AsyncClient(transport=transport, follow_redirects=True) as client:
            with pytest.raises(CodedError, match="private address"):
                await client.post(f"http://outside.example:{outside.server_port}")
    assert (len(outside.received), inside.received) == (1, [])
