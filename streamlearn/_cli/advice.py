"""A run's refusals, in terms of the command's flags."""

import argparse
import shlex

from .._runs import errors
from .._text import label_text
from . import cluster

_WORDINGS = {
    errors.NotACheckpoint: "{error}; --from goes on from it",
    errors.OtherKindOfRun: "{error}; --from goes on from its model",
    errors.OtherPlace: "{checkpoint} was made {otherwise} --workers or --scheduler; resume it so",
    errors.OtherOrder: "{checkpoint} was made {order}; resume it so, or delete it to start again",
    errors.CannotShuffle: "--shuffle does not work here: {error}",
    errors.OtherPositive: "{checkpoint} was not started with --positive {positive}",
    errors.OtherLevel: "{start}: {error}; leave out --interval, or start a new model",
    errors.ResumedAtOtherLevel: (
        "{checkpoint} was made {intervals}; resume it so, or delete it to start again"
    ),
    errors.IntervalsOfClasses: "--interval needs --task regression",
    errors.IntervalsOnCluster: "{start} has intervals, so it cannot use --workers or --scheduler",
    errors.OtherWait: "{checkpoint} has another --label-wait or --default-label",
    errors.TooManyWaiting: "{checkpoint} has more rows waiting than --max-waiting allows",
    errors.PredictionsLost: "{error}; restore it, or leave out --predictions",
    errors.PositiveWithoutClasses: "--positive needs --task classification",
    errors.PositiveNotSeen: "--positive {error}",
    errors.CostsWithoutClasses: "--cost is for classification, not for a regression",
    errors.OtherCosts: "{checkpoint} has other costs; change them with predict, or with --from",
    errors.CostNotSeen: "--cost {error}",
    errors.TargetIsFeature: "{error}; name the --target",
}


def reworded(error: errors.SettingError, args: argparse.Namespace) -> ValueError:
    """`args` are those of `train`."""
    otherwise = "without" if cluster.is_wanted(args) else "with"
    return _filled(_WORDINGS.get(type(error), "{error}"), error, args, otherwise)


def reworded_for_server(error: errors.SettingError, args: argparse.Namespace) -> ValueError:
    if isinstance(error, errors.NotACheckpoint | errors.OtherKindOfRun):
        return ValueError(f"{error}; give it as MODEL, and another file as --checkpoint")
    return _filled(_WORDINGS.get(type(error), "{error}"), error, args)


def _filled(
    wording: str, error: errors.SettingError, args: argparse.Namespace, otherwise: str = ""
) -> ValueError:
    seed = getattr(error, "seed", None)
    order = "without --shuffle" if seed is None else f"with --shuffle --seed {seed}"
    level = getattr(error, "level", None)
    intervals = "without --interval" if level is None else f"with --interval {level}"
    facts = {"error": error, "otherwise": otherwise, "order": order, "intervals": intervals}
    return ValueError(wording.format(**facts, **vars(args)))


def cure(args: argparse.Namespace) -> str:
    """How this command could learn its rows in a random order."""
    if cluster.is_wanted(args):
        return "--shuffle in a single process, or files whose rows are shuffled"
    return "--shuffle" + " and a new --checkpoint" * bool(args.checkpoint)


def cost_flag(label: object, cost: float) -> str:
    """As a shell takes it. A value that starts with a dash must be joined to its flag."""
    value = f"{label_text(label)}={cost:g}"
    return f"--cost{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def about_costs(error: errors.SettingError) -> ValueError:
    """For a command other than `train`."""
    return ValueError(_WORDINGS[type(error)].format(error=error))
