"""Why a fill or an event happened. The loop keeps these as numbers, and the tables as `NAMES`."""

NAMES = (
    *("none", "stop_loss", "trailing_stop", "take_profit", "max_hold"),
    *("rebalance", "signal", "entry", "limit", "stop_entry", "exit", "universe"),
    *("delisting", "ruin", "end", "ambiguous_bar", "reentry", "lacked_data"),
)

# The stops come first, so that `0 < reason <= MAX_HOLD` tells one.
STOP_LOSS = NAMES.index("stop_loss")
TRAILING_STOP = NAMES.index("trailing_stop")
TAKE_PROFIT = NAMES.index("take_profit")
MAX_HOLD = NAMES.index("max_hold")

REBALANCE = NAMES.index("rebalance")
SIGNAL = NAMES.index("signal")
ENTRY = NAMES.index("entry")
LIMIT = NAMES.index("limit")
STOP_ENTRY = NAMES.index("stop_entry")
EXIT = NAMES.index("exit")
UNIVERSE = NAMES.index("universe")
DELISTING = NAMES.index("delisting")
RUIN = NAMES.index("ruin")
END = NAMES.index("end")

AMBIGUOUS_BAR = NAMES.index("ambiguous_bar")
REENTRY = NAMES.index("reentry")
LACKED_DATA = NAMES.index("lacked_data")
