"""Node mode: a plugin of the container runtime, through its Node Resource Interface."""
