import os

# `test_backend.py` runs these.
collect_ignore = [] if "hlolift" in os.environ.get("JAX_PLATFORMS", "") else ["backend"]
