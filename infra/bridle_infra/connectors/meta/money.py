"""Meta's own units for budgets. They are not ISO 4217's, by which TWD would be overspent 100 times."""

from decimal import Decimal

from bridle import ToolError

# From its table of currency offsets. Accounts can also be in LKR, for which the table gives none.
_WHOLE = "CLP COP CRC HUF IDR ISK JPY KRW PYG TWD VND"
_HUNDREDTHS = (
    "AED ARS AUD BDT BGN BHD BOB BRL CAD CHF CNY CZK DKK DZD EGP EUR GBP GTQ HKD HNL ILS INR JOD KES MOP "
    "MXN MYR NGN NIO NOK NZD PEN PHP PKR PLN QAR RON RSD RUB SAR SEK SGD THB TRY UAH USD UYU VES ZAR"
)
_PLACES = dict.fromkeys(_WHOLE.split(), 0) | dict.fromkeys(_HUNDREDTHS.split(), 2)


def to_units(amount: Decimal, currency: str) -> int:
    units = amount.scaleb(_places(currency))
    if units != int(units):
        raise ToolError(f"Meta takes {currency} only in steps of {from_units(1, currency)}.")
    return int(units)


def from_units(units: int, currency: str) -> Decimal:
    return Decimal(units).scaleb(-_places(currency))


def _places(currency: str) -> int:
    if currency not in _PLACES:
        raise ToolError(
            f"Bridle does not know Meta's unit for {currency}, and a guess could spend 100 times too much. "
            "So it handles no budgets in it: use Ads Manager."
        )
    return _PLACES[currency]
