"""How the command line says to read prices."""

from netedge.config.document import merge, nested
from netedge.config.load import Override
from netedge.config.problems import validate
from netedge.core.errors import InputError
from netedge.data.settings import PriceSource

_PRICES = ("data", "prices")


def price_overrides(values: str | None, sets: list[str] | None) -> list[Override]:
    given = [Override((*_PRICES, "values"), str(values), "--values")] if values else []
    return [*given, *map(Override.parse, sets or ())]


def price_source(path: str, values: str | None, sets: list[str] | None) -> PriceSource:
    """Where there is no config, a key may leave out its `data.prices.`."""
    settings = {"path": path}
    for override in price_overrides(values, sets):
        key = override.key[2:] if override.key[:2] == _PRICES else override.key
        if not key:
            raise InputError(f"{override.place}: name one of its keys, such as date_format.")
        settings = merge(settings, nested(key, override.value))
    return validate(PriceSource, settings, _PRICES)
