from tests.export.conftest import receiver  # noqa: F401
from tests.gauges.conftest import nvml  # noqa: F401
