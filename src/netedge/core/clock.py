"""When this process first imported netedge."""

import time

STARTED = time.time()
