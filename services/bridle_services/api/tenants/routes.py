"""The admin's control of tenants."""

from msgspec.structs import asdict

from bridle_infra.telemetry import add_context
from bridle_services.api.auth import Admin, Viewer
from bridle_services.api.keys.routes import issue
from bridle_services.api.keys.schemas import IssuedKey, NewKey
from bridle_services.api.limits.routes import count_earlier_spending
from bridle_services.api.paging import Page, Paged, page
from bridle_services.api.problems import Problem, not_found
from bridle_services.api.route import Made, router
from bridle_services.api.tenants.schemas import CreatedTenant, NewTenant, Tenant, TenantChanges

routes = router("tenants")


@routes.post("/tenants", status_code=201)
async def create_tenant(caller: Admin, makings: Made, body: NewTenant) -> CreatedTenant:
    store, limits = caller.platform.store, body.limits.model_dump(mode="json", exclude_unset=True)
    if not (tenant := await store.create_tenant(makings, body.name, body.external_id, body.metadata, limits)):
        detail = "A tenant already has this external_id. GET /v1/tenants?external_id= finds it."
        raise Problem(409, "external_id_taken", detail)
    add_context(tenant_id=tenant.id)
    # Made now, so that every backup of the tenant can open the unsubscribe links of later mails.
    await store.tenant(tenant.id).suppressions.keys.get()
    return CreatedTenant(**asdict(tenant), api_key=makings.api_key)


@routes.get("/tenants")
async def list_tenants(caller: Admin, paging: Paged, external_id: str | None = None) -> Page[Tenant]:
    return page(await caller.platform.store.tenants(paging, external_id), paging)


@routes.get("/tenants/{tenant_id}")
async def get_tenant(caller: Admin, tenant_id: str) -> Tenant:
    if not (tenant := await caller.platform.store.get_tenant(tenant_id)):
        raise not_found("tenant", tenant_id)
    return Tenant.model_validate(tenant)


@routes.patch("/tenants/{tenant_id}")
async def update_tenant(caller: Admin, tenant_id: str, body: TenantChanges) -> Tenant:
    """A suspended tenant's keys get 403, and its runs fail at their next model call or effect."""
    if body.limits:
        tenant_id = (await get_tenant(caller, tenant_id)).id
        await count_earlier_spending(caller.platform, caller.platform.store.tenant(tenant_id), body.limits)
    given = body.model_dump(mode="json", exclude_unset=True)
    changes = {name: value for name, value in given.items() if value is not None}
    if not (tenant := await caller.platform.store.update_tenant(tenant_id, changes)):
        raise not_found("tenant", tenant_id)
    return Tenant.model_validate(tenant)


@routes.post("/tenants/{tenant_id}/keys", status_code=201)
async def create_tenant_key(caller: Admin, makings: Made, tenant_id: str, body: NewKey) -> IssuedKey:
    tenant = await get_tenant(caller, tenant_id)
    return await issue(caller.platform.store.tenant(tenant.id), makings, body, caller.key_id)


@routes.get("/tenant")
async def get_own_tenant(caller: Viewer) -> Tenant:
    """The tenant that this key belongs to."""
    return await get_tenant(caller, caller.tenant.id)
