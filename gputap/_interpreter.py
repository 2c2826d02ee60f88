"""Finds out where this interpreter keeps a thread's context, for native_hook/publisher/."""

import ctypes
import gc
from contextvars import Context, ContextVar
from ctypes import c_int, c_size_t, c_uint64, c_void_p, py_object

_TP_TRAVERSE = 71
_NODE_TYPES = ("hamt", "hamt_array_node", "hamt_bitmap_node", "hamt_collision_node")
# A thread's state has its context, the count of its switches and its id together, and early on.
_MOST_WORDS = 48


class _Container(ctypes.Structure):
    _fields_ = (("type", c_void_p), ("traverse", c_void_p))


class Interpreter(ctypes.Structure):
    _fields_ = (
        ("thread_state", c_void_p),
        ("thread_id", c_void_p),
        ("context_offset", c_size_t),
        ("type_offset", c_size_t),
        ("bytes_offset", c_size_t),
        ("record_type", c_void_p),
        ("context", _Container),
        ("nodes", _Container * len(_NODE_TYPES)),
    )


def describe(record_type: type[bytes]) -> Interpreter:
    """Raises LookupError if the interpreter is not built as CPython is known to be."""
    api = ctypes.pythonapi
    type_offset = object.__basicsize__ - ctypes.sizeof(c_void_p)
    if c_void_p.from_address(id(api) + type_offset).value != id(type(api)):
        raise LookupError("objects have an unknown layout")
    return Interpreter(
        ctypes.cast(api.PyGILState_GetThisThreadState, c_void_p),
        ctypes.cast(api.PyThreadState_GetID, c_void_p),
        _context_offset(),
        type_offset,
        bytes.__basicsize__ - 1,
        id(record_type),
        _container(Context),
        tuple(map(_container, _node_types())),
    )


def _context_offset() -> int:
    state = ctypes.PYFUNCTYPE(c_void_p)(("PyGILState_GetThisThreadState", ctypes.pythonapi))()
    words, context = (c_uint64 * _MOST_WORDS).from_address(state), Context()

    def find() -> int | None:
        return next((i for i in range(_MOST_WORDS - 1) if words[i] == id(context)), None)

    if (index := context.run(find)) is not None:
        switches = words[index + 1]
        context.run(int)
        if words[index] != id(context) and words[index + 1] == switches + 2:
            return index * ctypes.sizeof(c_uint64)
    raise LookupError("threads have an unknown layout")


def _node_types() -> list[type]:
    by_name = {kind.__name__: kind for kind in object.__subclasses__()}
    context = Context()
    context.run(ContextVar[None]("probe").set, None)
    if [type(each) for each in gc.get_referents(context)] != [by_name.get("hamt")]:
        raise LookupError("contexts have an unknown layout")
    return [by_name[name] for name in _NODE_TYPES]


def _container(kind: type) -> _Container:
    slot = ctypes.PYFUNCTYPE(c_void_p, py_object, c_int)(("PyType_GetSlot", ctypes.pythonapi))
    if not (traverse := slot(kind, _TP_TRAVERSE)):
        raise LookupError(f"{kind.__name__} has an unknown layout")
    return _Container(id(kind), traverse)
