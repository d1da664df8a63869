"""Every constant that was chosen by measuring accuracy, with its reason.

Retuning one changes how models learn from then on. It never changes what a saved model predicts:
the constants that a prediction depends on are copied into each model, and saved with it.
"""

from typing import NamedTuple


class DogConstants(NamedTuple):
    """Of the adaptive step without a radius: see `steps`."""

    factor: float
    noise_share: float


# Step sizes. With a radius, the gap is at most (2/c + c)GDR/√n: under 6GDR/√n for c in [0.36, 5.6].
ADAPTIVE_FACTOR = 0.36  # the smallest c allowed, which leaves the smallest gap on real streams
LOG_LINK_RADIUS = 3.0  # a larger ball steps as this one does, or the first steps would explode
LINEAR_DOG = DogConstants(factor=1.05, noise_share=0.75)  # a step moves every score, so is cautious
KERNEL_DOG = DogConstants(factor=2.5, noise_share=0.3)  # a step is local, so a bolder one is safe
NETWORK_DOG = DogConstants(factor=1.75, noise_share=0.3)  # hidden units are between the two
MIRROR_ALPHA = 4.0  # α in the ℓ1 ball's rate α/Δ: bold, yet within the constant 6 of its bound

# The learned mix of the last iterate and the average.
FIRST_MIX = 0.5  # the last iterate's share, before any row has told the two apart
MIX_RATE = 0.1  # the longest step of the mix, so that one row cannot swing it
MIX_MEMORY_RATE = 1e-3  # of its slopes: about a thousand rows, so that the steps never die out
STALE_MIX = 0.9  # an average that is served this little has fallen behind, so its window shrinks
STALE_RATE = 0.01  # by this share for each row

# Rare classes, and their order.
RARE_SHARE = 0.1  # of rows outside the largest class; with more, probabilities show little bias
RARE_STEP = 0.3  # the least that rare classes leave of a step; with less θ lags, with more it jolts
SLOW_CLASS = 0.03  # of the largest class; the shared step is long enough for a commoner one
LONG_RUN = 8.0  # rows of other classes that a run has missed; by chance, e⁻⁸ of runs get that long
RUN_MEMORY_RATE = 0.1  # so that a class that has become rare is soon taken to be so
SORTED_REPEATS = 20  # of labels outside the longest run, before rows in order are called sorted

# The test for drift.
DRIFT_MEMORY_RATE = 1e-3  # "usual" is about the last thousand rows
DRIFT_WARM_UP = 200  # rows, before which "usual" is too noisy to test against
KEPT_AGREEMENT = 0.2  # evidence builds while agreement is under this share of its usual level
DRIFT_EVIDENCE = 30.0  # over the usual agreement; a steady stream gets there with odds of e⁻⁴⁰
LARGEST_AGREEMENT = 2.0  # times the usual size, so that no outlier decides the test
ALARM_RISE = 1.5  # evidence of a rise in the loss builds while it is over this times the usual
LARGEST_RISE = 4.0  # times the usual, likewise for outliers
ALARM_EVIDENCE = 30.0  # a loss that has doubled gets there in about 60 rows

# Scaling.
FAR = 10.0  # deviations; a value further out counts as this far, so it cannot ruin the moments
SETTLING_COUNT = 16  # a feature grows to full size over this many values, as its deviation firms up
COMMON_NOVELTY = 0.1  # if over this share of rows bring a feature, novelty is itself a signal
WARY_COUNT = 100  # serving clips a feature until it has been seen this often
WARY_FACTOR = 10  # ... and, once it has been clipped, until it has been seen this many times more
SIGNIFICANCE = 16.0  # a mean of standard scores is past chance if its square is this times the rate
REACH = 100.0  # deviations; nearer in, a weight that is only noise moves a score by little

# Trends.
STEADY = 0.85  # a counter's drift is 0.94 of its deviation, and that of one jump at most 0.81
CLOCK_SEARCH_ROWS = 11  # between searches for a clock; few cycles of rows share a factor with it
CLOCK_SLACK = 0.3  # times deviation · √rate, about a random walk's step, that a clock may go back
MOST_BACKWARD = 0.25  # of rows; a walk steps back more often, and a clock with late rows less
BACKWARD_RATE = 0.03  # so that this share is of about the last thirty rows
LEAP_ROWS = 3  # with a doubtful time, in succession; two stray times can meet by chance
RELEASE_RATE = 0.03  # of the hold on a clock that has turned, whose values now matter
CLEAR_TREND = 0.5  # of a target's variance; enough even under a half-life too short for a test
LEAST_TARGET_RESIDUAL = 1e-6  # of its drift; about a perfect line, the rest is rounding
LEAST_FEATURE_RESIDUAL = 0.02  # or a second clock, which is on its line, would get a huge weight
CLOCK_COUNT = 32  # values, before which noise can look steady

# Kernels.
KERNEL_INTERCEPT = 0.1  # at 1, half of every kernel step would move all predictions alike
MEDIAN_SHARE = 0.55  # of the median distance, for a bandwidth; fitted on real streams
WARM_UP_ROWS = 64  # enough for a steady median distance, and cheap to learn again
WARM_UP_DISTINCT = 32  # with fewer distinct rows, the warm-up goes on
LONGEST_WARM_UP = 1024  # rows

# Nyström's centres.
FIRST_NOVELTY = 0.2  # a row becomes a centre when this share of its k(x, x) is unexplained
RESERVED_SHARE = 1 / 8  # of the centres are kept for features that come late
ENOUGH_CENTERS = 8  # a feature that fewer centres have may draw on the reserve

# Auto.
AUTO_POINTS = 2048  # more gain under 1%, and every row pays for each
AUTO_CLASSES = 256  # more would have under four points each, and too few cells, to outline them
AUTO_BANDWIDTHS = (0.35, 1.0, 3.0)  # times the one picked from the data: local, middling, smooth
MIXTURE_MEMORY_RATE = 1e-3  # members are weighed on about the last thousand rows, to follow drift
TANGENT_SHARE = 0.9  # of a regret; at 1 a poor member keeps a share, and at 0 none complement
WIDEST_SPREAD = 0.1  # of the blend's loss; with less, the shares would jump from member to member

# Members that sleep.
TRIAL_ROWS = 1024  # over which a member's share is averaged
LEAST_SHARE = 0.03  # with less, leaving it out costs the blend almost nothing
LONGEST_NAP = 8  # trials; so a sleeper still learns from a ninth of the rows
WAKING_HANDICAP = 6.0  # spreads of regret, so that a member must earn its share again

# Learned distances.
LESSONS = (16, 64, 256, 512, 1024, 2048)  # points; Auto takes the last just before it is thinned
FEWEST_FOR_METRIC = 256  # points; earlier lessons only pick a bandwidth
MOST_FOR_METRIC = 512  # the latest; more gain nothing, and the ridge regression costs their cube
CHALLENGE_EVERY = 8192.0  # rows at most, for drift that is too slow to raise an alarm
CHALLENGE_POINTS = 512  # from which a new distance is learned
JUDGED_POINTS = 128  # the last of those, on which it must beat the old
CHALLENGE_GAIN = 0.1  # of the old one's loss, since all older points are then dropped
CHALLENGE_DEVIATIONS = 2.0  # of that gain, so that a few rows cannot decide
RIDGE_WIDTH = 1.1  # of the median distance: the fit is smooth, so that its gradients are
RIDGE = 0.1  # of k(x, x)
OBLIQUE_SHARE = 0.4  # the rest of the matrix is its diagonal, which needs fewer rows
LEAST_RELEVANCE = 0.1  # of the mean, so that a feature that was missed can still be found

# Cells.
N_TREES = 32  # twice as many gain 1%
MOST_LEAVES = 256  # for each tree
KEPT_LEAVES = 0.75  # at a pruning
CELL_STEP = 2.0  # over the number of trees
CELL_PRIOR = 10.0  # typical rows that a new cell counts as having seen, so that one cannot swing it
CELL_REACH = 0.7  # the most of the way to a row's own minimum that a step goes
CELL_MEMORY_RATE = 1e-4  # of a cell's squared gradients, so that its steps never die out
NEWTON_SHARE = 3.0  # over the number of trees, as only a few of them find each cut
LEAST_GAIN = 2.0  # a false split costs little, as its weights stay small
SIDE_PADDING = 0.02  # of the rows, added to each side, so that a handful cannot make a split
FIRST_WAIT = 8.0  # rows
WAIT_BY_DEPTH, WAIT_BY_FAILURE = 1.05, 1.3  # what is left to find is fainter, and needs more rows
LONGEST_WAIT = 2048.0  # rows, so that a leaf still notices drift

# Thinning.
KEPT_SHARE = 0.5  # of the points, so that thinning is rare
N_NEIGHBOURS = 8  # that take over a dropped point; under the Abel kernel they screen off the rest
LANDMARK_SPACING = 8  # one kept point in this many takes the smooth error that is left
ALWAYS_KEPT = 8  # one point in this many, or they would all crowd along the borders of classes

# Networks.
LEFT_SLOPE = -0.5  # of the activation: no unit dies, and each has an even part and an odd one
AMPLITUDE = 2.0  # of the hidden layer as a whole, beside an intercept of 1
FIRST_SPREAD = 2.0  # the deviation of a unit's input, and of its bias, before any step
DRAWING_ROWS = 100  # features that first appear later start at 0, so as not to jolt the scores
STRIDE = 0.07  # the length of a typical early step, for each unit
STRIDE_ROWS = 100  # after which the stride shrinks as t^(−1/4)
SLOPE_MEMORY_RATE = 1e-3  # the stride is relative to the gradients of the last thousand rows

# Interactions.
FACTOR_STRIDE = 0.6  # a factor's longest step; shorter ones are slow to leave the saddle at 0
TERM_STRIDE = 0.07  # a term's, which moves a score by 0.3: about the spread of ids' effects
FACTOR_NOISE = 0.03  # in each entry of a new factor; more only blurs scores, as steps amplify it
CROWDING = 50.0  # a vector in over 1/this of the rows steps less, as its jitter is in all of them

# Clusters.
SETTLING_RATE = 1.0  # of a vector, as the root of its squared gradients grows: see `factors`
MOMENTUM_POWER = 0.6  # K shards get momentum 1 − K^−this. ½ would do, were steps never capped

# Intervals that follow the row.
INTERVAL_CELLS = 2**14  # a dozen numbers fill a few hundred, so two of them seldom share one
INTERVAL_FEATURES = 1024  # that are read of a row, which bounds its cost
BINNED_NUMBERS = 2048  # whose deviations are kept: twice as many, so that each finds a slot
BIN_PROBES = 8  # slots that a number may take, so that two numbers seldom contend for one
BIN_WIDTHS = 4  # halving from about a deviation; the third already tells the hours of a day apart
BIN_MEMORY_RATE = 0.01  # so that the bins soon recover from a stray first value
EFFECT_THRESHOLD = 2.5  # standard errors; at 1, useless features cost 2% in interval score
EFFECT_MEMORY_RATE = 1e-3  # a cell goes by about its last thousand rows
SCORE_MEMORY_RATE = 0.01  # of the scores' means, so that a change in all rows is left to the window
LOCATION_STEP = 0.4  # in interquartile ranges; longer steps overshoot where many features agree
SCALE_STEP = 1.6  # of the log scale; shorter ones leave the noisiest rows under their level
FURTHEST_EFFECT = 3.0  # of either: so a width stays within 20 times the usual one, and recovers
