"""Links outlive a move. What they bring is passed on to the server that now has the tenant."""

from fastapi import Request

from bridle_infra.store.system import TenantRecord
from bridle_services.worker.opt_outs import HOPS, forward

_MOST_HOPS = 3


async def reaches_its_home(request: Request, tenant: TenantRecord, token: str, body: bytes = b"") -> bool:
    """Whether the server that sends the tenant's mail has heard of this POST."""
    if not tenant.moved_at:
        return True
    hops = len(request.headers.get(HOPS, ""))
    if not tenant.forward_url or hops >= _MOST_HOPS:
        return False
    url = tenant.forward_url + request.scope["route"].path_format.format(tenant_id=tenant.id)
    return await forward(url, token, body, hops)
