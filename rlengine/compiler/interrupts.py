"""Stopping a compiled loop from another thread."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context
from numba.extending import intrinsic

from rlengine.compiler.intrinsics import Intrinsic

# The identity of a thread whose compiled loops are to raise, or 0.
_INTERRUPTED = ctypes.c_ulong(0)
_INTERRUPTING = threading.Lock()
_THREAD_ID = ctypes.cast(ctypes.pythonapi.PyThread_get_thread_ident, ctypes.c_void_p)
binding.add_symbol("rlengine_interrupted", ctypes.addressof(_INTERRUPTED))
binding.add_symbol("rlengine_thread_id", _THREAD_ID.value)


@contextmanager
def interrupting(thread: int) -> Iterator[None]:
    """For as long as this lasts, compiled loops in that thread raise `InterruptedError`."""
    with _INTERRUPTING:
        _INTERRUPTED.value = thread
        try:
            yield
        finally:
            _INTERRUPTED.value = 0


@intrinsic
def poll(typing: Context) -> Intrinsic:
    """Raise `InterruptedError` if this thread is being interrupted."""

    def generate(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
        module, size = builder.module, ctypes.sizeof(_INTERRUPTED)
        word = ir.IntType(8 * size)
        name = "rlengine_interrupted"
        flag = module.globals.get(name) or ir.GlobalVariable(module, word, name)
        target = builder.load_atomic(flag, "monotonic", size)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, target)):
            kind = ir.FunctionType(word, [])
            thread_id = cgutils.get_or_insert_function(module, kind, "rlengine_thread_id")
            for harmless in "nounwind", "readnone", "cold":
                thread_id.attributes.add(harmless)
            with builder.if_then(builder.icmp_unsigned("==", target, builder.call(thread_id, []))):
                context.call_conv.return_user_exc(builder, InterruptedError, ())
        return context.get_dummy_value()

    return types.none(), generate
