from hypothesis import HealthCheck, settings

# Seeded, so that a failure repeats; without deadlines, since a first call may compile.
settings.register_profile(
    "streamlearn", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("streamlearn")
