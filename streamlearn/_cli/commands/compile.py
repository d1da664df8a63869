"""Compile every model ahead, so that no later run waits."""

import argparse
import time

from ..._console import say, show

EXAMPLES = """examples:
  streamlearn compile
  NUMBA_CACHE_DIR=/opt/cache streamlearn compile"""


def declare(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    from ..._jit import cache, compiler
    from ..rehearsal import rehearsals

    if not compiler.IS_COMPILED:
        raise ValueError("there is nothing to compile while NUMBA_DISABLE_JIT is set")
    folder, began = cache.writable_root(), time.monotonic()
    say(f"Compiling for {compiler.processor()}, into {folder}:")
    for name, rehearse in rehearsals():
        say(f"  {name}")
        rehearse()
        cache.raise_if_unsaved()
    show([f"Every model is compiled, after {time.monotonic() - began:.0f} s."])
    return 0
