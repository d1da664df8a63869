"""What a learner needs of φ, and the plainest φ."""

from typing import ClassVar

from ..._jit.arrays import I64, U64
from ..._jit.compiler import inlined
from ..._jit.struct import interpretable
from ..rows.example import Example, Features
from ..spaces.space import Phi
from ..state import Sizes, State, require, scratch, setting

_NO_FEATURES = Features.dense(0)


class FeatureMap(State):
    """Turns an example into φ(x). It knows nothing of θ.

    A subclass needs only `size` and `map`; the rest have defaults. Compiled code never allocates,
    so a map that grows says so through `has_room`, and Python then calls `make_room`.
    """

    name: ClassVar[str]  # of a mixture's member that has this map
    span: ClassVar[str] = "linear models on its features"  # the predictors ⟨θ, φ(x)⟩, in words
    sees_unknown_features: ClassVar[bool] = True  # whether one never learned can change a score
    reads_unscaled_rows: ClassVar[bool] = False  # `example.row`
    uses_keys: ClassVar[bool] = False  # whether `identify` needs to be called
    looks_ahead: ClassVar[bool] = False  # whether it is quicker on a block of rows

    phi: Features = scratch()

    @property
    def size(self) -> int:
        """The number of φ's coordinates that θ must have room for."""
        raise NotImplementedError

    def rebuild(self) -> None:
        self.phi = Features.dense(self.size)

    def map(self, example: Example) -> Phi:
        """Compiled. Write φ(x) to `phi`, with its norm, and return that. It must learn nothing.

        The intercept is the first entry of `example.x`. Those from `n_familiar()` on are features
        that were never learned, and are best left out.
        """
        raise NotImplementedError

    @inlined
    def observe(self, example: Example) -> Phi:
        """Take in the example just mapped, which is being learned. Returns the φ(x) to step on."""
        return self.phi

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        """Do now the work that is cheaper for several rows at once."""

    @interpretable
    def has_room(self, width: int) -> bool:
        """Whether it can observe a row with this many entries."""
        return True

    def make_room(self, width: int) -> None:
        """Grow, if need be, so that `has_room` holds."""

    def resize(self, n_coordinates: int) -> None:
        """Rows may now have coordinates below this, and no others."""

    def identify(self, coordinates: I64, keys: U64) -> None:
        """These coordinates now stand for the features with these hashes, alike in every model.

        It may write in place, since nothing has been learned on them.
        """


class Identity(FeatureMap, saved_as="identity"):
    """φ(x) = x."""

    name: ClassVar[str] = "linear"
    span: ClassVar[str] = "linear models"
    sees_unknown_features: ClassVar[bool] = False

    n_coordinates: int = setting(1)

    @property
    def size(self) -> int:
        return self.n_coordinates

    def rebuild(self) -> None:
        self.phi = _NO_FEATURES  # the example has φ already

    @inlined
    def map(self, example: Example) -> Features:
        return example.x

    @inlined
    def observe(self, example: Example) -> Features:
        return example.x

    def resize(self, n_coordinates: int) -> None:
        self.n_coordinates = n_coordinates

    def check(self, sizes: Sizes) -> None:
        require(self.n_coordinates == sizes["coordinates"], "it is for other features")
