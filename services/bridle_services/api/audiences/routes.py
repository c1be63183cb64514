"""The lists that campaigns go to."""

from typing import Annotated

from fastapi import File
from msgspec.structs import asdict

from bridle import ToolError
from bridle_infra.datasets.choices import Choices
from bridle_infra.datasets.contacts import audience_rows, contact_tables
from bridle_infra.store.audiences import AudienceRecord
from bridle_services.api.audiences.schemas import (
    PROBLEMS_SHOWN,
    Audience,
    AudienceInDetail,
    AudienceMember,
    NewAudience,
    UploadedAudience,
)
from bridle_services.api.auth import Caller, Member, Viewer
from bridle_services.api.datasets.routes import take_in
from bridle_services.api.paging import Page, Paged, page
from bridle_services.api.problems import Problem, not_found
from bridle_services.api.route import router
from bridle_services.api.upload import UploadRoute

routes = router("audiences")


async def upload_audience(caller: Member, form: Annotated[NewAudience, File()]) -> UploadedAudience:
    """Reads a CSV, TSV, XLSX or ZIP file. Whoever it marks as unsubscribed or cleaned is suppressed."""
    choices = Choices(kind="contacts", header_line=form.header_line, encoding=form.encoding)
    upload = await take_in(caller, form.file, None, choices)
    tables, audiences = contact_tables(upload), caller.tenant.audiences
    warnings = [warning for table in tables for warning in table.warnings]
    try:
        rows = [row for table in tables for row in await audience_rows(table)]
        audience, found = await audiences.save(form.name or upload.filename, rows, upload.filename)
    except ToolError as error:
        raise Problem(422, "invalid_audience", " ".join([error.message, *warnings])) from None
    return UploadedAudience.model_validate(
        {
            **asdict(audience),
            "suppressed": await audiences.suppressed(audience.id),
            "repeats": found.repeats,
            "without_consent": sum(table.rows for table in tables) - len(rows),
            "invalid": len(found.invalid),
            "invalid_addresses": [
                {"text": text, "reason": why} for text, why in found.invalid[:PROBLEMS_SHOWN]
            ],
            "rows_set_aside": upload.rows_set_aside,
            "set_aside": upload.set_aside[:PROBLEMS_SHOWN],
            "warnings": warnings,
        }
    )


routes.add_api_route(
    "/audiences", upload_audience, methods=["POST"], status_code=201, route_class_override=UploadRoute
)


@routes.get("/audiences")
async def list_audiences(caller: Viewer, paging: Paged) -> Page[Audience]:
    """Newest first."""
    return page(await caller.tenant.audiences.page(paging), paging)


@routes.get("/audiences/{audience_id}")
async def get_audience(caller: Viewer, audience_id: str) -> AudienceInDetail:
    audience = await _find(caller, audience_id)
    return AudienceInDetail(
        **asdict(audience), suppressed=await caller.tenant.audiences.suppressed(audience_id)
    )


@routes.get("/audiences/{audience_id}/members")
async def list_audience_members(caller: Viewer, audience_id: str, paging: Paged) -> Page[AudienceMember]:
    tenant, audience = caller.tenant, await _find(caller, audience_id)
    key = await tenant.suppressions.keys.get()
    batch = await anext(tenant.audiences.members(audience, after=str(paging.after or "")), None) or []
    members = [
        AudienceMember(
            id=key.address_id(each.mailbox),
            address=each.mailbox,
            fields=each.values,
            suppressed=each.suppressed,
            created_at=audience.created_at,
        )
        for each in batch[: paging.limit + 1]
    ]
    return page(members, paging)


@routes.delete("/audiences/{audience_id}", status_code=204)
async def delete_audience(caller: Member, audience_id: str) -> None:
    """A campaign that is waiting to go to it does not go."""
    if not await caller.tenant.audiences.remove(audience_id):
        raise not_found("audience", audience_id)


async def _find(caller: Caller, audience_id: str) -> AudienceRecord:
    if not (audience := await caller.tenant.audiences.get(audience_id)):
        raise not_found("audience", audience_id)
    return audience
