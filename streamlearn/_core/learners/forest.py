"""SGD on the cells of trees that grow where the gradient says so.

The trees' weights are learned together, as one θ, so each tree corrects the others, as in boosting.
"""

from typing import ClassVar, Self

import numpy as np

from ..._jit.arrays import I64, U32, resized
from ..._jit.compiler import compiled
from ..._jit.struct import interpretable
from .. import defaults
from ..maps.cells import DEEPEST, Cells
from ..rows.example import Example
from ..serving import Mix
from ..sgd import Sgd
from ..spaces.cell_weights import CellWeights
from ..spaces.space import inner
from ..state import Merge, Sizes, require, saved, scratch, setting
from .cut_search import BY_SEARCH, SEARCHES_A_SLICE, CutSearch
from .jobs import Job, Jobs, finished
from .learner import SgdLearner
from .pruning import Trees, pruning

FIRST_LEAVES = 16  # for each tree, and the fewest that are of use
GROWTH = 4
FULL_SIZE_ROWS = 2 * defaults.TRIAL_ROWS  # which it soon has, even if it sleeps
PRUNING_ROWS = 64  # over which a pruning is worked out
MOST_SUMS = 2**12  # leaves times scores, for each tree; its candidates' sums then take 256 KiB


class Forest(SgdLearner, saved_as="forest"):
    """Once it is full, the splits that matter least are undone, to make room for new ones.

    A shard's stops splitting instead, until the round's merge prunes it. Shards that each pruned
    their own would soon have few cells in common.

    While it waits to grow or be pruned it goes on predicting, but does not learn. So that work can
    be spread over those rows.
    """

    has_certificate: ClassVar[bool] = False  # φ changes, so there is no fixed class of predictors

    feature_map: Cells = saved()
    space: CellWeights = saved()
    search: CutSearch = saved()
    search_of: U32 = saved(shape=("capacity",), merge=Merge.REFIT)  # for each cell that is a leaf
    is_in_shard: bool = saved(merge=Merge.REFIT)
    n_waited: int = saved(most="rows", merge=Merge.REFIT)  # rows, since it became full
    leaves_per_tree: int = setting(defaults.MOST_LEAVES)  # at most, on average

    most_leaves: int = scratch()

    def __init__(self, cells: Cells, space: CellWeights, sgd: Sgd, mix: Mix) -> None:
        self.search, self.is_in_shard = CutSearch(cells.n_trees), False
        self.search_of = np.arange(cells.n_trees, dtype=np.uint32)
        super().__init__(cells, space, sgd, mix)
        finished(self.keeping(np.arange(cells.n_trees), FIRST_LEAVES * cells.n_trees))

    def rebuild(self) -> None:
        super().rebuild()
        self.rebuild_sizes()

    def rebuild_sizes(self) -> None:
        self.space.rates = np.zeros(len(self.feature_map.phi.cells))
        leaves_per_tree = min(self.leaves_per_tree, MOST_SUMS // self.space.n_scores)
        self.most_leaves = self.feature_map.n_trees * max(leaves_per_tree, FIRST_LEAVES)

    def check(self, sizes: Sizes) -> None:
        super().check(sizes)
        cells, searches = self.feature_map, self.search.table
        size = 2 * len(searches) - cells.n_trees
        require(cells.size == len(self.search_of) == size, "its searches do not fit its cells")
        leaves = np.flatnonzero(cells.table["left"][: cells.n_cells] == 0)
        own = self.search_of[leaves]
        require(np.array_equal(np.sort(own), np.arange(len(own))), "a leaf has no search")
        require(np.all(searches["depth"][own] == cells.depths()[leaves]), "a depth is wrong")
        require(self.search_of.max() < len(searches), "a cell has no such search")

    @compiled
    def evaluate(self, example: Example) -> None:
        self.space.dot(self.feature_map.map(example))
        self.mix.serve(self.space, self.sgd.prior, self.prediction)

    @compiled
    def learn(self, example: Example) -> None:
        cells, theta, sgd = self.feature_map, self.space, self.sgd
        for tree in range(cells.n_trees):
            self.search.prefetch(self.search_of[cells.leaves[tree]])
        loss = sgd.find_gradient(theta, example)
        if self.is_full():
            self.n_waited += 1
            self.prediction.judge(sgd.loss, example)
            sgd.ledger.record(example, loss, inner(sgd.gradient, theta.scores), 0.0)
            return
        forgetting = max(defaults.CELL_MEMORY_RATE, sgd.rule.forgetting)
        rate = max(2 / (sgd.rule.count + 2), forgetting)
        theta.adapt(cells.phi, inner(sgd.gradient, sgd.gradient), rate, 1 - forgetting)
        self.search.take_in(sgd.gradient, example.weight, rate)
        self.judge_and_step(example)
        self.grow(example)

    @compiled
    def grow(self, example: Example) -> None:
        cells, search = self.feature_map, self.search
        cells.spread(example.row)
        for tree in range(cells.n_trees):
            leaf = cells.leaves[tree]
            can_decide = search.observe(self.search_of[leaf], example.row, cells.values)
            if can_decide and self.n_leaves() < len(search.table):
                self.try_split(leaf)
        cells.clear(example.row)

    @compiled
    def try_split(self, leaf: int) -> None:
        """The children start from a share of Newton's step, for what each has in excess."""
        cells, search, s = self.feature_map, self.search, self.search_of[leaf]
        n = search.table[s].n_rows - 1.0
        cut = search.decide(s)
        if cut < 0 or search.table[s].depth == DEEPEST:
            return
        n_left, new = search.n_left[s, cut], self.n_leaves()
        left = cells.split(leaf, search.features[s, cut], search.thresholds[s, cut])
        self.search_of[left], self.search_of[left + 1] = s, new
        search.branch(s, new, n_left / n)
        # For the logistic loss, the mean squared gradient is about the mean curvature.
        curvature = self.sgd.loss.exact_curvature or search.usual_square
        padding = defaults.SIDE_PADDING * n + 1 / min(curvature + 1e-300, 1.0)
        share = defaults.NEWTON_SHARE / (cells.n_trees * curvature + 1e-300)
        for k in range(len(search.gradient)):
            step = share * search.excess(s, cut, k, n)
            self.space.start(left, k, -step / (n_left + padding))
            self.space.start(left + 1, k, step / (n - n_left + padding))

    @interpretable
    def n_leaves(self) -> int:
        return (self.feature_map.n_cells + self.feature_map.n_trees) // 2

    @interpretable
    def can_grow(self) -> bool:
        return len(self.search.table) < self.most_leaves

    @interpretable
    def is_full(self) -> bool:
        """It takes all its room early, used or not, so that memory is steady from then on."""
        is_crowded = self.n_leaves() + self.feature_map.n_trees > len(self.search.table)
        if self.can_grow():
            return is_crowded or self.sgd.ledger.n >= FULL_SIZE_ROWS
        return is_crowded and not self.is_in_shard

    @interpretable
    def n_to_wait(self) -> int:
        """The rows that are left, if it is full."""
        n_to_grow = 2 + len(self.search.table) // SEARCHES_A_SLICE
        return (n_to_grow if self.can_grow() else PRUNING_ROWS) - self.n_waited

    @interpretable
    def has_room(self, width: int) -> bool:
        return not self.is_full() or self.n_to_wait() > 0

    @interpretable
    def has_work_ahead(self) -> bool:
        return self.is_full()

    def work_ahead(self, jobs: Jobs) -> None:
        if self.is_full():
            jobs.advance(self.making_room, self.n_waited, self.n_to_wait())

    def with_room(self, width: int, jobs: Jobs) -> Self:
        if self.has_room(width):
            return self
        return jobs.finish(self.making_room).replaced(sgd=self.sgd, n_waited=0)

    def making_room(self) -> Job[Self]:
        """Grow or prune a draft of the forest. The caller gives it the `sgd` that is current."""
        forest, capacity = self.draft(), len(self.search.table)
        if self.can_grow():
            grown = min(GROWTH * capacity, self.most_leaves)
            yield from forest.keeping(np.arange(self.n_leaves()), grown)
        else:
            yield from forest.planting(self.trees(with_searches=False))
        while self.has_room(0):
            yield
        return forest

    def keeping(self, searches: I64, n_leaves: int) -> Job[None]:
        """Keep these searches, and have room for this many leaves."""
        size = 2 * n_leaves - self.feature_map.n_trees
        self.feature_map.reserve(size)
        self.space.resize(size)
        self.search_of = resized(self.search_of, size)
        yield from self.search.keeping(searches, n_leaves)

    def resize(self, n_coordinates: int) -> None:
        super().resize(n_coordinates)
        self.search.worth = resized(self.search.worth, n_coordinates // 2)

    def add_score(self) -> None:
        super().add_score()
        self.search.start_afresh(self.space.n_scores)
        if len(self.search.table) > self.most_leaves:
            finished(self.planting(self.trees(with_searches=False)))

    def trees(self, with_searches: bool = True) -> Trees:
        """Without them, each cell has only its search's row of the table, and its "place"."""
        cells = self.feature_map
        used = slice(cells.n_cells)
        places, names = self.search_of[used], BY_SEARCH if with_searches else ["table"]
        searches = {name: getattr(self.search, name).take(places, axis=0) for name in names}
        weights = np.hstack([own.T for own in self.space.coefficients(used)])
        trees = Trees(
            cells.n_trees, cells.table[used], weights, self.space.gradients2[used], searches
        )
        return trees if with_searches else trees._replace(searches=searches | {"place": places})

    def plant(self, trees: Trees, kept_visits: float = 0.0) -> None:
        """Replace the trees, pruning them if they leave little room, and fit the step to them."""
        self.feature_map.n_trees = trees.n_trees
        self.sgd.rule.constant = defaults.CELL_STEP / trees.n_trees
        self.feature_map.rebuild()
        self.rebuild_sizes()
        for name, by_cell in trees.searches.items():
            setattr(self.search, name, by_cell)
        outline = {"table": trees.searches["table"], "place": np.arange(len(trees.cells))}
        finished(self.planting(trees._replace(searches=outline), kept_visits))

    def planting(self, trees: Trees, kept_visits: float = 0.0) -> Job[None]:
        """`plant`, for trees without their searches, which this forest has."""
        cells, search = self.feature_map, self.search
        n_kept = int(defaults.KEPT_LEAVES * self.most_leaves)
        yield
        if (len(trees.cells) + cells.n_trees) // 2 > n_kept:
            trees = yield from pruning(trees, n_kept, kept_visits)
            search.worth = search.worth / np.float32(2)  # the features that matter may have changed
            yield
        cells.table, cells.n_cells = trees.cells, len(trees.cells)
        last, mean = np.split(trees.weights.T, 2)
        self.space.assign(last, mean, norm2=0.0)
        self.space.gradients2 = trees.gradients2
        is_leaf = trees.cells["left"] == 0
        self.search_of, leaves = np.cumsum(is_leaf) * is_leaf - is_leaf, np.flatnonzero(is_leaf)
        yield
        table = trees.searches["table"].take(leaves)
        table["depth"] = cells.depths()[leaves]
        yield
        capacity = FIRST_LEAVES * cells.n_trees
        while capacity < len(leaves) + cells.n_trees:
            capacity *= GROWTH
        yield from self.keeping(trees.searches["place"][leaves], min(capacity, self.most_leaves))
        search.table[: len(leaves)] = table
