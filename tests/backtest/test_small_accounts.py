"""Sizes that an account cannot buy are explained."""

import numpy as np
import pytest

from netedge.core.errors import InputError
from tests.support import backtest, long_table

PRICES = long_table(close=np.linspace(6000, 7000, 40))


@pytest.mark.parametrize(("lot", "warned"), [(1, True), (0.01, False)])
def test_a_lot_that_costs_more_than_the_account_has(lot, warned):
    run = backtest(PRICES, {"it": {"entry": "close > 0"}}, capital=5000, account={"lot": lot})
    said = "a lot costs at least 6,000.00, against capital of 5,000"
    assert any(said in text for text in run.manifest["warnings"]) == warned


def test_a_size_in_money_is_refused_and_one_within_gross_is_borrowed():
    def bought(**portfolio):
        run = backtest(PRICES, {"it": {"entry": "close > 0", "portfolio": portfolio}})
        return run.table("trades")["weight_after"][0]

    with pytest.raises(InputError, match="size is a share of equity"):
        bought(size=1000)
    assert bought(size=2, gross=2) == pytest.approx(2, rel=0.01)
