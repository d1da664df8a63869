import argparse
from pathlib import Path

import numba
from threadpoolctl import threadpool_limits

from ..protocol import add_stream_options
from . import arrays, growth, loops, pauses, processes, reports
from .race import HEADER

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in [
        *(loops.dicts, loops.words, arrays.linear, arrays.features, arrays.kernel, arrays.threads),
        *(loops.auto, processes.command, processes.start, reports.history, reports.explanations),
        *(pauses.pauses, growth.small, growth.growth, growth.compilation),
    ]
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)}")
parser.add_argument("--sms", type=Path, help="the SMS Spam Collection, in place of synthetic words")
add_stream_options(parser)
parser.add_argument("--rows", type=int, default=10_000_000, help="for the command line's CSV")
options = parser.parse_args()
if unknown := set(options.names) - BENCHMARKS.keys():
    parser.error(f"no such benchmark: {', '.join(unknown)}")

print(HEADER)
numba.config.NUMBA_NUM_THREADS = 1
with threadpool_limits(1):
    for name in options.names or BENCHMARKS:
        for result in BENCHMARKS[name](options):
            print(result, flush=True)
