"""What Prometheus scrapes, from API nodes and workers alike."""

import asyncio

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from bridle_infra.telemetry.metrics import EXECUTING, REGISTRY, TASKS
from bridle_services.api.auth import is_key
from bridle_services.api.problems import unauthorized
from bridle_services.platform import Platform

routes = APIRouter(include_in_schema=False)


@routes.get("/metrics")
async def get_metrics(request: Request) -> Response:
    platform: Platform = request.app.state.platform
    _check_key(platform, request.headers.get("authorization", ""))
    await platform.gauges.refresh()
    EXECUTING.set(platform.node.executing)
    TASKS.set(len(asyncio.all_tasks()))
    text = await asyncio.to_thread(lambda: generate_latest(REGISTRY) + generate_latest(platform.gauges))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _check_key(platform: Platform, authorization: str) -> None:
    """Without the database, since its outages are when metrics matter most."""
    scheme, _, given = authorization.partition(" ")
    own = platform.settings.metrics_key
    keys = [platform.admin_key, own.get_secret_value()] if own else [platform.admin_key]
    if scheme.lower() != "bearer" or not any(is_key(given.strip(), key) for key in keys):
        detail = "Send BRIDLE_METRICS_KEY or the admin key in the header `Authorization: Bearer KEY`."
        raise unauthorized(detail)
