"""Where things lie in an injected pod. `native_hook/cuda/pod.c` knows the library folder too."""

ROOT = "/run/gputap"
LIBRARIES = f"{ROOT}/lib"
SEGMENTS = f"{ROOT}/segments"
POD_FACTS = f"{ROOT}/pod"  # The sidecar's alone.

# In the library folder.
PRELOAD_LIST = "ld.so.preload"
DEFAULTS = "gputap.defaults"
PRELOAD = f"{LIBRARIES}/libgputap_cuda.so"

# In the folder of the pod's facts.
LEVEL_FILE = "level"
