import os
import signal

# `test_backend.py` runs these.
collect_ignore = [] if "hlolift" in os.environ.get("JAX_PLATFORMS", "") else ["backend"]

# A job in the background ignores Ctrl-C, and the processes that test it would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
