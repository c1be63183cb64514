import asyncio

import email_validator
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridle import ToolError
from bridle_infra.connectors import parse_address
from bridle_infra.store.idempotency import Makings
from bridle_infra.store.mailing_key import MailingKey
from bridle_infra.store.scope import Paging

ANN, BOB = "ann@example.com", "bob@example.com"


async def members(tenant, audience, lifts=None):
    return [member async for batch in tenant.audiences.members(audience, lifts) for member in batch]


async def test_an_audience_holds_each_valid_address_once_with_its_fields(tenant):
    rows = [
        {"email": " Ann@Example.com ", "First Name": "Ann\r\n\x1bLee", "empty": None},
        {"email": "ANN@example.com", "First Name": "Other"},
        {"email": "bob@gmail", "First Name": "Bob"},
        {"email": None},
        {"email": "zoë@münchen.test", "orders": 0},
    ]
    audience, found = await tenant.audiences.save("Spring", rows, "a test")
    assert (audience.size, found.repeats, len(found.invalid)) == (2, 1, 2)
    assert {each.mailbox: each.values for each in await members(tenant, audience)} == {
        "Ann@example.com": {"first_name": "Ann Lee", "orders": ""},
        "zoë@xn--mnchen-3ya.test": {"first_name": "", "orders": "0"},
    }
    assert await tenant.audiences.page(Paging(10)) == [audience]
    assert await tenant.audiences.remove(audience.id)
    assert await members(tenant, audience) == []


async def test_a_list_with_no_address_stores_nothing(tenant):
    with pytest.raises(ToolError, match="'nobody', is not valid"):
        await tenant.audiences.save("Empty", [{"email": "nobody"}], "a test")
    assert await tenant.audiences.page(Paging(10)) == []


async def test_lists_of_several_batches_are_whole_and_racing_writers_count_each_address_once(tenant):
    crowd = [f"u{number}@example.com" for number in range(4500)]
    audience, _ = await tenant.audiences.save("All", ({"email": each} for each in crowd), "a test")
    racing = (tenant.suppressions.add(crowd[:2500], "bounced", "api") for _ in range(2))
    assert sum(await asyncio.gather(*racing)) == await tenant.audiences.suppressed(audience.id) == 2500
    reachable = [each.mailbox for each in await members(tenant, audience) if not each.suppressed]
    assert sorted(reachable) == sorted(crowd[2500:])


async def test_a_lift_adds_nobody_to_an_earlier_plan(tenant):
    suppressions = tenant.suppressions
    await suppressions.add([ANN.upper()], "unsubscribed", "link")
    before = await suppressions.lifts()
    [record] = await suppressions.page(Paging(10), ANN, None, None)
    assert await suppressions.lift(record.id)
    assert await suppressions.barred([ANN, BOB]) == set()
    assert await suppressions.barred([ANN, BOB], before) == {ANN}
    assert await suppressions.add([ANN], "bounced", "api") == 1
    assert await suppressions.barred([ANN, BOB]) == {ANN}


async def test_tenants_share_neither_lists_nor_tokens(store, tenant):
    other = store.tenant((await store.create_tenant(Makings.new(), "Other", None, {}, {})).id)
    await tenant.suppressions.add([ANN], "unsubscribed", "link")
    audience, _ = await tenant.audiences.save("Ours", [{"email": ANN}], "a test")
    token = (await tenant.suppressions.keys.get()).token(ANN)
    assert (await other.suppressions.keys.get()).mailbox_in(token) is None
    assert (await other.suppressions.barred([ANN]), await other.audiences.get(audience.id)) == (set(), None)


def test_stored_ids_and_sent_tokens_keep_their_meaning():
    key = MailingKey(bytes(range(96)))
    assert key.address_id("Ann@example.com") == "adr_z32tc821nshh9t5gv"
    assert key.mailbox_in("LUuJ5gy4jLj2PYezG58KKDRm9KyYhme0Zzbb6EId8Q") == ANN


@given(st.text("aB1._+- ", max_size=8), st.text("aB1.-_", max_size=8), st.sampled_from(["", ".com"]))
def test_the_quick_way_to_read_an_address_agrees_with_the_library(local, domain, ending):
    def outcome(read):
        try:
            return read(f"{local}@{domain}{ending}".strip())
        except ValueError:
            return None

    assert outcome(lambda text: parse_address(text).mailbox) == outcome(
        lambda text: email_validator.validate_email(text, check_deliverability=False).ascii_email
    )
