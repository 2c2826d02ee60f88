from tests.export.conftest import backends, receiver  # noqa: F401
from tests.nvidia.conftest import cupti, rig  # noqa: F401
