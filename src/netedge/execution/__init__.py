"""The account, its orders, stops and costs, and the one loop over bars. Start at `loop.py`."""
