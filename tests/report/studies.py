"""What the tests of the report share."""

from tests.support import long_table, random_closes

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
PRICES = long_table(close=random_closes(0, 1400, 40))
LONG_NAMES = [f"momentum_across_sectors_with_a_lookback_of_{n}_days_top_three" for n in range(12)]
