"""Ctrl-C while code is being compiled."""

from .support import output_of

SCRIPT = """
import signal, sys
from streamlearn._jit.compiler import compiled
from streamlearn._jit.struct import Struct

class Counter(Struct):
    @compiled
    def next(self, n):
        return n + 1

def interrupt_in(name):
    def watch(frame, *_):
        if frame.f_code.co_name == name:
            sys.settrace(None)
            signal.raise_signal(signal.SIGINT)
    sys.settrace(watch)

signal.signal(signal.SIGINT, signal.default_int_handler)
# While Numba fills its tables, in a destructor, and in a callback from LLVM.
for name in "install_registry", "__del__", "_raw_object_cache_notify":
    interrupt_in(name)
    try:
        print(Counter().next(1))
    except KeyboardInterrupt:
        print("interrupted")
print(Counter().next(1), signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""


def test_an_interrupt_is_never_lost_and_leaves_a_working_compiler(start_python):
    assert output_of(start_python("-c", SCRIPT)) == [*["interrupted"] * 3, "2", "True"]
