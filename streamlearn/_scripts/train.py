"""`sl.train`: what the command does, for scripts."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from threading import Event
from typing import Any

from .. import _checks
from .._console.listener import ConsoleListener
from .._encoding.features import describe
from .._runs import internals, summary
from .._runs.checkpoint import Checkpoint
from .._runs.errors import SettingError
from .._runs.families import FAMILIES, Predictor, find_family, implies_quantity, model_of
from .._runs.late.waiting import Rules
from .._runs.listener import Listener
from .._runs.outputs.paths import check_outputs, separate_save
from .._runs.run import Run
from .._runs.training import Settings, Start, Training
from .._sources import Options, Schema, expand
from .._sources.memory import InMemory, IterableFailed
from .._text import label_text
from .listener import OnProgress, Warner
from .result import CURE, TrainingResult
from .starts import start_from

Path = str | os.PathLike[str]


def train(
    source: Any,
    target: str | int | None = None,
    model: Any = None,
    *,
    checkpoint: Path | None = None,
    checkpoint_every: int | None = None,
    save: Path | None = None,
    report: Path | None = None,
    predictions: Path | None = None,
    progress: bool | OnProgress = False,
    shuffle: bool = False,
    seed: int | None = None,
    positive: Any = None,
    interval: float | None = None,
    **options: Any,
) -> TrainingResult:
    """Learn a source in one pass, predicting each row first, as `streamlearn train` does.

    Args:
        source: what `streamlearn.read` takes; or a pandas, polars or Arrow frame; or an iterable of
            `(x, y)`, of `(x, y, w)`, or of dicts that hold their target.
        target: the column to predict; by default the last, or the y of `(x, y)`.
        model: a model, which is taught in place; or "auto", the default, "linear", "kernel" or
            "neural", for a new one that suits the labels.
        checkpoint: a file that keeps the run. The same call resumes from it, and then puts what was
            learned into `model`. An iterable must give its rows again from the first.
        checkpoint_every: in rows; by default every few seconds.
        save, report, predictions: files for the model, the HTML page and each row's prediction.
        progress: True to show it on standard error, or a function of the rows read and the scores
            so far, which are None while a shuffle reads.
        shuffle: whether to learn the rows in a random order, which `seed` fixes.
        positive: the class that ROC AUC, PR AUC and the report's thresholds are about.
        interval: the level of prediction intervals, for a regression.
        options: those of `streamlearn.read`; with `id`, those of `LateLabels`; and those of the
            model, if that is given by name.

    Examples:
        >>> from river import datasets
        >>> run = train(datasets.Phishing(), model="linear", radius=5)
        >>> run.scores["rows"], run.scores["error"] < 0.12, run.model.risk.guaranteed
        (1250, True, True)
    """
    sources = expand(source if _names_files(source) else InMemory.of(source))
    rules = _taken(Rules, options)
    reading = _taken(
        Options,
        options,
        target=target,
        default_label=rules.default_label,
        prefers_quantity=implies_quantity(options.get("loss"), interval),
    )
    _checks.flag("shuffle", shuffle)
    files = _checked_files(
        sources, checkpoint=checkpoint, save=save, report=report, predictions=predictions
    )
    start, reading = _start("auto" if model is None else model, options, seed, reading)
    kept = _checkpoint(files["checkpoint"], checkpoint_every)
    if kept and (run := kept.load()):
        start = run if model is None and not options else _resumed(run, start, kept.path)
    settings = Settings(
        sources=sources,
        reading=reading,
        checkpoint=kept,
        predictions=files["predictions"],
        positive=None if positive is None else label_text(positive),
        interval=interval,
        late_labels=_as_typed(rules, reading),
        shuffle_seed=(seed or 0) if shuffle else None,
        keeps_trace=True,
    )
    with _level_with(kept, model):
        result = TrainingResult(_learn(start, settings, _listener(progress)), sources)
    if files["save"] and result.scores["rows"]:
        result.model.save(files["save"])
    if files["report"] and result.scores["rows"]:
        result.report(files["report"])
    return result


def _names_files(source: Any) -> bool:
    names = source if isinstance(source, Sequence) and source else [source]
    return all(isinstance(name, str | os.PathLike) for name in names)


def _taken(cls: Any, options: dict[str, Any], **others: Any) -> Any:
    """A dataclass of the options that are its fields, which leave `options`."""
    names = {field.name for field in dataclasses.fields(cls)} & options.keys()
    return cls(**{name: options.pop(name) for name in names}, **others)


def _checked_files(sources: list[str], **given: Path | None) -> dict[str, str | None]:
    files = {name: None if path is None else os.fspath(path) for name, path in given.items()}
    files["save"] = separate_save(files["save"], files["checkpoint"])
    check_outputs(files, sources, streams=["predictions"] * (files["predictions"] != "-"))
    return files


def _checkpoint(path: str | None, every_rows: int | None) -> Checkpoint | None:
    if every_rows is not None:
        _checks.whole("checkpoint_every", every_rows, least=1)
        _checks.require(path is not None, "checkpoint", path, "a file, with checkpoint_every")
    return None if path is None else Checkpoint(path, every_rows)


def _as_typed(rules: Rules, reading: Options) -> Rules:
    """The rules as `Settings` takes them."""
    if rules != Rules() and reading.id is None:
        raise ValueError("rows can wait for their labels only if id names a column")
    if (rules.wait_seconds is None) != (reading.time is None):
        raise ValueError("wait_seconds and time go together")
    label = rules.default_label
    return dataclasses.replace(rules, default_label=None if label is None else label_text(label))


def _start(
    model: Any, options: dict[str, Any], seed: int | None, reading: Options
) -> tuple[Start, Options]:
    if isinstance(model, str):
        _checks.one_of("model", model, FAMILIES, besides=", or a model")
        family = FAMILIES[model]
        if seed is not None and family.takes("seed", "regression"):
            options = options | {"seed": seed}
        for name in options:
            if not any(family.takes(name, task) for task in ("classification", "regression")):
                raise TypeError(f"neither train nor a model={model!r} has the option {name!r}")
        return lambda schema: _new_model(model, schema, options), _with_declared(reading, options)
    is_ours = issubclass(type(model), Predictor)  # to `isinstance`, a pipeline is its last step
    if not is_ours or find_family(model_of(model)) is None:
        raise TypeError(
            "model must be an Auto, linear, kernel or neural model of one target, or its name, "
            f"not {describe(model)}"
        )
    for name in options:
        raise TypeError(f"train has no option {name!r}; a model's own go to its constructor")
    if not model_of(model).n_learned:
        reading = _with_declared(reading, internals.options(model_of(model)))
    return start_from(model, reading)


def _new_model(name: str, schema: Schema, options: dict[str, Any]) -> Predictor:
    for option in options:
        if not FAMILIES[name].takes(option, schema.task):
            raise ValueError(
                f"{option} is not for {schema.task}, which the labels suggest; give task"
            )
    return FAMILIES[name].estimator(schema.task)(**options)


def _with_declared(reading: Options, model_options: Mapping[str, Any]) -> Options:
    """Options under which the reader takes the model's categorical and text features as such."""
    kinds = {
        str(name): kind
        for option, kind in (("categorical", "category"), ("text", "text"))
        for name in model_options.get(option, ())
    }
    return dataclasses.replace(reading, kinds=kinds | dict(reading.kinds))


def _resumed(run: Run, start: Start, path: str) -> Run:
    """The checkpoint's run, with what it has learned in the model that this call asks for."""
    assert not isinstance(start, Run)
    asked = start if isinstance(start, Predictor) else start(run.schema)
    if difference := internals.difference(asked, run.predictor):
        raise ValueError(f"{path} holds another model, {difference}; resume it so, or delete it")
    n_saved, n_asked = run.model.n_learned, model_of(asked).n_learned
    if n_asked not in (0, n_saved - run.learned, n_saved):
        raise ValueError(
            f"the model has learned {n_asked:,} rows and {path} {n_saved:,}, so resuming would "
            "overwrite it; pass a new model, or another checkpoint"
        )
    run.predictor = internals.with_state_of(run.predictor, asked)
    return run


@contextlib.contextmanager
def _level_with(checkpoint: Checkpoint | None, model: Any) -> Iterator[None]:
    """After an exception, take the caller's model back to where the same call will go on from."""
    before = copy.deepcopy(model) if checkpoint and isinstance(model, Predictor) else None
    try:
        yield
    except BaseException:
        if checkpoint and before is not None:
            run = checkpoint.load()
            internals.with_state_of(run.predictor if run else before, model)
        raise


def _listener(progress: bool | OnProgress) -> Listener:
    if callable(progress):
        return Warner(progress)
    _checks.require(isinstance(progress, bool), "progress", progress, "True, False or a function")
    return ConsoleListener(logs_progress=True) if progress else Warner()


def _learn(start: Start, settings: Settings, listener: Listener) -> Run:
    try:
        with Training(start, settings, listener, Event()) as training:
            training.learn()
    except IterableFailed as error:
        cause = error.__cause__ or error
        raise cause from cause.__cause__
    run = training.run
    run.check_has_learned(can_resume=settings.checkpoint is not None)
    run.check_model()
    if warning := summary.warning(run, CURE):
        _checks.warn(warning, RuntimeWarning)
    try:
        run.check_labels_were_seen(with_costs=True)
    except SettingError as error:  # too late to refuse, as the result would be lost
        _checks.warn(str(error), UserWarning)
    return run
