"""The monthly caps on ad spend, and what is held against them."""

from bridle_infra.ad_spend import Book, SpendCaps
from bridle_infra.database.columns import now
from bridle_infra.telemetry import emit, events
from bridle_services.api import saved
from bridle_services.api.ad_spend.schemas import AdSpending, CountedBudget
from bridle_services.api.auth import Owner, Viewer
from bridle_services.api.paging import Page, PagedByName, page_by_name
from bridle_services.api.problems import Problem
from bridle_services.api.route import router

routes = router("ad-spend")

saved.add_single_setting(routes, "spend_caps", SpendCaps, "Lowering a cap pauses nothing that already runs.")


@routes.get("/ad-spend")
async def list_ad_spend(caller: Viewer, paging: PagedByName) -> Page[AdSpending]:
    """Worst cases by currency, not what the vendors have billed."""
    caps = (await caller.config()).spend_caps.monthly
    books = await caller.tenant.ad_spend.books()
    today = now().date()
    data = [
        AdSpending(
            currency=currency,
            month=f"{today:%Y-%m}",
            cap=caps.get(currency),
            held=book.held(today),
            budgets=[
                CountedBudget(
                    id=id,
                    name=entry.name,
                    held=entry.held,
                    running=bool(entry.rate.month),
                    created_at=entry.created_at,
                )
                for id, entry in sorted(book.counted(today).items())
            ],
        )
        for currency, book in sorted(({currency: Book() for currency in caps} | books).items())
    ]
    return page_by_name(data, paging, "currency")


@routes.delete("/ad-spend/budgets/{budget_id}", status_code=204)
async def release_budget(caller: Owner, budget_id: str) -> None:
    """Stops counting a budget that was paused or removed at the vendor. It changes nothing there."""
    if not await caller.tenant.ad_spend.release(budget_id):
        raise Problem(404, "budget_not_found", "No such budget is counted. GET /v1/ad-spend lists them.")
    emit(events.SpendReleased(budget_id))
