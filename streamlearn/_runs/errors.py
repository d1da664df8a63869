"""Refusals that are about a setting. A front end can catch them, and name the setting its way."""


class SettingError(ValueError):
    """A run's settings do not fit its model, its input or its checkpoint."""


class NotACheckpoint(SettingError):
    """The checkpoint's file holds only a model."""


class OtherKindOfRun(SettingError):
    """The checkpoint is a server's and the run reads sources, or the reverse."""


class OtherPlace(SettingError):
    """The checkpoint was made on a cluster and the run is in one process, or the reverse."""


class OtherOrder(SettingError):
    """The checkpoint and the run differ in whether they shuffle, or by which seed."""

    seed: int | None  # the checkpoint's


class CannotShuffle(SettingError):
    """The run's other settings need its rows in their order."""


class OtherPositive(SettingError):
    """The checkpoint's scores are about another positive class."""


class OtherLevel(SettingError):
    """The saved model has intervals at another level."""


class ResumedAtOtherLevel(SettingError):
    """The checkpoint has no intervals, or has them at another level."""

    level: float | None  # the checkpoint's


class IntervalsOfClasses(SettingError):
    """Intervals were asked of a classifier."""


class IntervalsOnCluster(SettingError):
    """Intervals are calibrated on the rows in one order, which a cluster does not have."""


class OtherWait(SettingError):
    """The checkpoint has another wait for labels, or another default label."""


class TooManyWaiting(SettingError):
    """The checkpoint has more rows waiting for labels than the run allows."""


class PredictionsLost(SettingError):
    """The predictions file lacks rows that were written before the checkpoint."""


class PositiveWithoutClasses(SettingError):
    """A positive class was named for a regressor."""


class PositiveNotSeen(SettingError):
    """No row had the positive class."""


class CostsWithoutClasses(SettingError):
    """Costs were given for a regressor."""


class OtherCosts(SettingError):
    """The checkpoint's scores are of decisions under other costs."""


class CostNotSeen(SettingError):
    """A cost was given for a label that is not one of the model's classes."""


class TargetIsFeature(SettingError):
    """The column that was taken for the target is one of the model's features."""
