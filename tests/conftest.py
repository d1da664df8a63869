import gc
import os

from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin on the other worker's core
gc.set_threshold(100_000)  # Numba's compiler makes millions of objects, and most of them last

# Seeded, so that a failure repeats; without deadlines, since a first call may compile.
settings.register_profile(
    "streamlearn", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("streamlearn")
