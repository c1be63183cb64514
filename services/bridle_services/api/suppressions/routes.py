"""The addresses that a tenant must not mail."""

from typing import Annotated

from fastapi import Query

from bridle_infra.connectors import parse_address
from bridle_infra.store.suppressions import Reason
from bridle_infra.telemetry import emit, events
from bridle_services.api.audiences.schemas import InvalidAddress
from bridle_services.api.auth import Member, Owner, Viewer
from bridle_services.api.paging import Page, Paged, page
from bridle_services.api.problems import Problem, not_found
from bridle_services.api.route import router
from bridle_services.api.shapes import Moment
from bridle_services.api.suppressions.schemas import MailWebhook, NewSuppressions, Suppressed, Suppression

routes = router("suppressions")


@routes.get("/suppressions")
async def list_suppressions(
    caller: Viewer,
    paging: Paged,
    address: Annotated[str | None, Query(max_length=320)] = None,
    reason: Reason | None = None,
    created_after: Moment | None = None,
) -> Page[Suppression]:
    try:
        mailbox = None if address is None else parse_address(address).mailbox
    except ValueError as error:
        raise Problem(422, "invalid_request", f"address: {error} In a URL, write + as %2B.") from None
    return page(await caller.tenant.suppressions.page(paging, mailbox, reason, created_after), paging)


@routes.post("/suppressions")
async def add_suppressions(caller: Member, body: NewSuppressions) -> Suppressed:
    """It takes effect at once, in campaigns under way too."""
    added, invalid = await caller.tenant.suppressions.add_typed(body.addresses, body.reason, "api")
    named = [InvalidAddress(text=text, reason=reason) for text, reason in invalid]
    return Suppressed(added=added, invalid=len(named), invalid_addresses=named)


@routes.delete("/suppressions/{suppression_id}", status_code=204)
async def lift_suppression(caller: Owner, suppression_id: str) -> None:
    """For someone who has asked for mail again. Campaigns that were proposed earlier still leave them out."""
    if not await caller.tenant.suppressions.lift(suppression_id):
        raise not_found("suppression", suppression_id)
    emit(events.SuppressionLifted(suppression_id))


@routes.post("/suppressions/webhook", status_code=201)
async def create_mail_webhook(caller: Owner) -> MailWebhook:
    """A URL to which a mail service reports bounces and complaints. Any earlier one stops working."""
    token = await caller.tenant.suppressions.keys.new_webhook_token()
    return MailWebhook(url=f"{caller.platform.links.base}/mail-events/{caller.tenant.id}?token={token}")
