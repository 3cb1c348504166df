import os

from hypothesis import HealthCheck, Phase, settings

# The examples are the same on every run. LANEC_EXAMPLES asks for more of them.
settings.register_profile(
    "lanec",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("LANEC_EXAMPLES", "12")),
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
    report_multiple_bugs=False,
)
settings.load_profile("lanec")
