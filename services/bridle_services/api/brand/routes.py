"""What a tenant says about itself."""

from bridle import Brand
from bridle_services.api.auth import Owner
from bridle_services.api.route import router
from bridle_services.api.saved import add_single_setting, put

routes = router("brand")

add_single_setting(
    routes,
    "brand",
    Brand,
    "The agents that write follow it. All are told the time in its zone, and may read any page of its sites.",
)


@routes.patch("/brand")
async def update_brand(caller: Owner, body: Brand) -> Brand:
    """Changes only the fields given, as when applying a draft from `brand_voice`."""
    settings, changes = caller.tenant.settings, body.model_dump(mode="json", exclude_unset=True)
    while True:
        seen = await settings.load()
        old = seen.settings.get(("brand", ""))
        if saved := await put(caller, seen, "brand", "", (old.body if old else {}) | changes, {}):
            return Brand.model_validate(saved.body)
