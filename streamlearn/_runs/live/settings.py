"""What a live run is asked to do, and how a new or a resumed one takes that on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ... import _checks
from ..._sources.options import KINDS
from ..._text import count
from .. import costs, errors, intervals
from ..families import Predictor, classes_of
from ..late.waiting import Rules
from ..listener import Listener
from ..outputs.paths import check_outputs
from .run import LiveRun


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that a service is asked to do, apart from the model.

    Attributes:
        checkpoint: where the run is kept.
        late_labels: how rows wait. The default label is text, and seconds are the wall clock's.
        label_type: the name of the default label's type, if it was not given as text.
        kinds: of columns, by name.
        costs: by label, as text. If there are any, they replace the model's own.
        interval: the level of prediction intervals. A model that has intervals keeps them anyway.
        read_only: whether it only predicts. Then it holds no row, and saves nothing.
    """

    checkpoint: str | None = None
    late_labels: Rules = field(default_factory=Rules)
    label_type: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    interval: float | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        check_outputs({"the checkpoint": self.checkpoint}, [])
        for name, kind in self.kinds.items():
            _checks.one_of(f"the kind of {name!r}", kind, KINDS)

    def begin(self, predictor: Predictor, listener: Listener) -> LiveRun:
        live = LiveRun.begin(intervals.at_level(predictor, self.interval), listener)
        live.begin_under(self._apply(live, listener))
        return live

    def resume(self, live: LiveRun, listener: Listener) -> None:
        intervals.check_resumed_at(live.predictor, self.interval)
        rules = self._apply(live, listener)
        if not self.read_only:
            live.resume_under(rules)
        listener.note(f"Resuming after {count(live.run.learned, 'row')} learned by this server.")

    def _apply(self, live: LiveRun, listener: Listener) -> Rules:
        """Give it the kinds and the costs, and return the rules with their label in its type."""
        rules, intake, model = self.late_labels, live.intake, live.run.model
        intake.declare_kinds(self.kinds)
        if rules.default_label is not None:
            label = intake.declare_label(rules.default_label, "the default label", self.label_type)
            rules = replace(rules, default_label=label)
        if self.costs:
            if classes_of(model) is None:
                raise errors.CostsWithoutClasses("only classification has costs")
            labels = [intake.declare_label(text, "a cost's label") for text in self.costs]
            costs.assign(model, self.costs, labels)
            try:
                if model.n_learned:
                    costs.check_were_seen(model)
            except errors.CostNotSeen as error:  # no refusal, as a rare class may be yet to come
                listener.fault(f"A cost has no effect so far: {error}")
        return rules
