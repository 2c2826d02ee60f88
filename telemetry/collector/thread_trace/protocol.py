"""What the command and the hook say to each other. hsa/trace/trace_protocol.h explains it."""

import struct
from enum import IntEnum, auto

VERSION = 1
REQUEST = struct.Struct("=6I")
LAUNCH = struct.Struct("=6I")
CODE_OBJECT = struct.Struct("=3Q")

MAX_CU = 15
ALL_SIMDS = 0xF
MIN_BUFFER_MIB, MAX_BUFFER_MIB = 8, 2048
MAX_CODE_OBJECTS = 4096

BUFFER_FILLED, OWN_CODE_ONLY = 1, 2


class Says(IntEnum):
    FAILED = auto()
    ARMED = auto()
    PASSED_OVER = auto()
    LAUNCHED = auto()
    ENGINE = auto()
    CODE_OBJECT = auto()
    ELF = auto()
    IMAGE = auto()
    UNLOADED = auto()
    DONE = auto()
