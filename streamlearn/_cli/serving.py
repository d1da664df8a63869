"""The `serve` command: its flags as settings, and its life from a start to a signal."""

import argparse
import gc
from contextlib import closing
from functools import partial

from .._console import say
from .._console.listener import ConsoleListener
from .._runs import internals
from .._runs.errors import SettingError
from .._runs.families import Predictor, implies_quantity, model_of, task_of
from .._runs.live.service import Service
from .._runs.live.settings import Settings
from .._server.app import service_app
from . import advice, late, models, network
from .signals import StopSignals


def serve(args: argparse.Namespace) -> int:
    settings = _settings(args)
    port, token = network.claim(args.host, args.port, args.token_file)
    models.announce_compiling()
    with closing(port), closing(_open(args, settings)) as service:
        if not (args.checkpoint or args.read_only):
            say("Without --checkpoint, what it learns is lost when it stops.")
        app = service_app(service, token, is_local=token is None, costs=advice.cost_flag)
        gc.freeze()  # or each full collection would pause the requests to walk the compiler
        with StopSignals("Finishing the requests in hand.") as signals, port.serving(app) as own:
            say(f"Serving on {port.url}")
            while not signals.stop.wait(0.5):
                if not own.is_alive():
                    raise OSError("the server has failed")
    say("Stopped." + " The same command resumes." * bool(args.checkpoint))
    return 0


def _settings(args: argparse.Namespace) -> Settings:
    return Settings(
        checkpoint=args.checkpoint,
        late_labels=late.rules_by_the_clock(args),
        kinds=dict(args.kind or ()),
        costs=dict(args.cost or ()),
        interval=args.interval,
        read_only=args.read_only,
    )


def _open(args: argparse.Namespace, settings: Settings) -> Service:
    check = partial(_check_flags, args, args.checkpoint)
    try:
        return Service(partial(_start, args), check, settings, ConsoleListener())
    except SettingError as error:
        raise advice.reworded_for_server(error, args) from None


def _start(args: argparse.Namespace) -> Predictor:
    if args.start:
        predictor, _ = internals.load(args.start)
        _check_flags(args, args.start, predictor)
        return predictor
    if args.read_only:
        raise ValueError("--read-only needs a MODEL, or a --checkpoint that exists")
    if not (task := args.task or "regression" * implies_quantity(args.loss, args.interval)):
        raise ValueError("give a MODEL, or for a new one --task classification or regression")
    return models.new_model(args, task)


def _check_flags(args: argparse.Namespace, path: str, predictor: Predictor) -> None:
    if args.task not in (None, task := task_of(predictor)):
        raise ValueError(f"{path} has --task {task}; start a new model to change that")
    models.check_flags(args, model_of(predictor), path)
