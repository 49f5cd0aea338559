# %% [markdown]
# # 13. When does it help?
#
# **On digits and photographs, learned activations gained little. Is there a task where the shape decides?**
#
# We look at two: a puzzle, and a real table. The puzzle comes first.
#
# Add two numbers from 0 to 28, and keep the remainder after division by 29. That is *modular addition*, as
# on a clock with 29 hours: $20 + 15$ gives 6.
#
# The network does not get the numbers as quantities. Each is a one-hot vector, with a 1 at its own place
# among 29. The answer is one of 29 classes. So to the network, this is a table of 841 meaningless symbols.
# It sees three fifths of the table, and must fill in the rest. Memorising is easy and does not help. It has
# to find the structure.
#
# We use strong *weight decay*: each step also shrinks every weight by a small share. Memorising needs large
# weights, so decay favours a simple rule. The activation's coefficients get no decay.

# %%
from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad import functional as F
from minigrad import nn, optim
from minigrad.course import Lesson
from minigrad.train.effects import effects_of
from minigrad.viz.effects import draw_effects

lesson = Lesson(13)
a, b = np.divmod(np.arange(29 * 29), 29)
data = mg.data.from_arrays(
    np.hstack([np.eye(29)[a], np.eye(29)[b]]), (a + b) % 29, test=0.3, seed=lesson.seed
)


def train(activation: nn.Module, width: int, rate: float) -> tuple[nn.Sequential, mg.train.History]:
    model = nn.Sequential(nn.Linear(58, width), activation, nn.Linear(width, 29)).to(lesson.device)
    groups = [
        {"params": nn.weight_parameters(model)},
        {"params": nn.activation_parameters(model), "weight_decay": 0},
    ]
    optimizer, steps = optim.AdamW(groups, lr=rate, weight_decay=1.0), lesson.pick(3, 400, 2000)
    options = {"batch_size": 841, "validation": 0.15, "schedule": optim.cosine(), "progress": False}
    return model, mg.train.fit(model, data, optimizer, steps, **options)  # each epoch is one step


_, with_relu = train(nn.ReLU(), width=97, rate=0.3)
model, with_kaf = train(nn.KAF(1, init="relu"), width=96, rate=0.1)

figure, (left, right) = mg.viz.subplots(1, 2)
mg.viz.compare({"ReLU": with_relu, "KAF, starting as ReLU": with_kaf}, left, against="steps")
(sums,) = nn.layer_inputs(model, data.train.inputs, nn.KAF)["1"]
xs = np.linspace(*np.quantile(sums, [0.005, 0.995]), 201)
shape = model[1].curve(xs)[0]
right.plot(xs, shape, label="learned")
right.plot(xs, xs.clip(0), "k--", label="ReLU, its start")
right.set(xlabel="input x, over the range that occurs", ylabel="output f(x)")
right.legend(frameon=False)
lesson.show(figure, "bowl")

relu_error, kaf_error = with_relu.best.test_error, with_kaf.best.test_error
lesson.notice(
    f"ReLU gets {relu_error:.0f}% of the unseen sums wrong, and the KAF {kaf_error:.0f}%.",
    kaf_error < relu_error / 2,
)
lesson.notice(
    "The function now rises on both sides: it is a bowl.", min(shape[0], shape[-1]) > shape.min() + 1
)

# %% [markdown]
# ## Read the shape
#
# Why a bowl? A hidden unit adds one weight for $a$ and one for $b$. Call these $u$ and $v$. The unit's
# output is $f(u + v)$. The simplest bowl is the square, and
#
# $$
# (u + v)^2 = u^2 + v^2 + 2uv
# $$
#
# So a bowl can *multiply*. A second unit with $u - v$ has the same $u^2 + v^2$, and the next layer can
# subtract it to leave the product alone. Now let the weights be waves round the clock. With the angles
# $\alpha = 2\pi a/29$ and $\beta = 2\pi b/29$, take $u = \cos\alpha$ and $v = \cos\beta$. Other units take
# the sines. Products of waves add their angles:
#
# $$
# \cos\alpha \, \cos\beta - \sin\alpha \, \sin\beta = \cos(\alpha + \beta)
# $$
#
# The right side depends only on $a + b$, and it repeats after 29. That is modular addition. Try it on a
# clock of 4 hours, with $a = b = 1$. Both angles are 90°, so the left side is $0 - 1 = -1$. That is the
# cosine of 180°, which is 2 o'clock.
#
# Any function is the sum of an *even* part, which is the same at $x$ and $-x$, and an *odd* part. For ReLU,
#
# $$
# \max(x, 0) = \frac{|x|}{2} + \frac{x}{2}
# $$
#
# The odd part is a straight line. It holds no product, so the network must spend units and steps on
# cancelling it. The learned function has dropped it.
#
# ## Guess a fixed function
#
# A learned shape is a hypothesis that you can test. If a bowl is what matters, a *fixed* bowl should beat
# ReLU too. `Guess` starts as the square. Before you read on, think of another bowl, and try it there.
#
# We judge with `mg.experiments.compare`, as in lesson 11. It matches the parameters, searches each arm's
# settings on validation data, and trains several seeds. An arm that falls behind gets fewer of them. It also
# adds a control: the learned function *frozen* at its starting shape. If the start alone helped, the frozen
# arm would gain too.


# %%
class Guess(nn.Activation):
    def forward(self, x: mg.Tensor) -> mg.Tensor:
        return F.square(x)


def judge(task, name: str, **options) -> tuple[dict, dict[str, float]]:
    folder = lesson.path(name)
    results = mg.experiments.compare(task, out=folder, device=lesson.device, progress=False, **options)
    rows = results["arms"] | results["references"]
    means = {name: float(np.mean(row["test"])) for name, row in rows.items()}
    print(*(f"{name:15} test error {mean:5.1f}" for name, mean in means.items()), sep="\n")
    print(results["verdict"])
    lesson.show(folder / "scores.png")
    return results, means


arms = {"relu": "relu", "your guess": Guess, "abs": "abs", "kaf": "kaf"}
sizes = {"seeds": lesson.pick(1, 3, 5), "steps": lesson.pick(3, 400, 400)}
results, means = judge("modular", "modular", activations=arms, **sizes)
lesson.notice("Frozen, the KAF is far worse. So the learning helped.", means["kaf-frozen"] > 3 * means["kaf"])
lesson.notice(
    "The fixed function |x|, ReLU's even part, does at least as well.", means["abs"] <= means["kaf"]
)

# %% [markdown]
# Both fixed bowls beat ReLU by far. The square solves the task on paper, but in so few steps it trains less
# well than $|x|$. An argument shows what a network *can* compute, and only a run shows what it finds.
#
# This is the honest case for learned activations. A fixed function can be as good or better, *if you know
# which one*. Learning found a good shape without being told, and the shape told us what to try.
#
# ## Is it more than luck?
#
# The verdict compares the best learned arm with the best fixed one. For each of $S$ seeds, the *lead* is
# the fixed arm's error minus the learned arm's. If those leads have the standard deviation $\sigma$, their
# mean has the standard error $\sigma/\sqrt{S}$. A *95% interval* is
#
# $$
# \text{mean} \pm t \, \frac{\sigma}{\sqrt{S}}
# $$
#
# Student's factor $t$ would be 2 if we knew $\sigma$ exactly. From three seeds we hardly know it, and $t$
# is 4.3. For example, the leads 1, 2 and 3 have the mean 2 and $\sigma = 1$. The interval is $2 \pm 2.5$.
# It includes 0, so three wins out of three are still *within noise*.
#
# All seeds share one test part, so this misses the chance that lesson 7 measured. `compare` computes both
# margins, adds their squares, and takes the root. "Within noise" does not say that two arms are equal. The
# interval says how large a gap could have gone unseen.
#
# ## A curve for each column
#
# Now for a real table. Each row of `bikes` is one hour in Washington, with its date, the calendar, the
# weather, and the number of bikes that were rented. Since the table has dates, `load_table` holds out the
# latest rows, and we train on the earlier ones.
#
# A hidden unit mixes all columns, so its function is hard to read. But we can put a learned function on each
# *input*, and add up the results:
#
# $$
# \text{rentals} \approx c + f_1(\text{hour}) + f_2(\text{temperature}) + \dots
# $$
#
# This is an *additive* model. A linear model is the case where every $f_j$ is a straight line.
# `nn.ColumnCurves` first replaces each value by its *rank*, its place among that column's sorted values. So
# the curve has most detail where most rows lie. Each curve is made of straight pieces, and a linear layer
# adds the curves up.

# %%
bikes = mg.data.load_table("bikes")
curves = nn.ColumnCurves(bikes.train.inputs, curves=1)
additive = nn.Sequential(curves, nn.Linear(curves.out_features, 1)).to(lesson.device)
optimizer = optim.AdamW(additive.parameters(), lr=0.02, weight_decay=0.5)
options = {"batch_size": 256, "schedule": optim.cosine(), "progress": False}
mg.train.fit(additive, bikes, optimizer, lesson.pick(1, 15, 60), **options)

effects = effects_of(additive, bikes)
lesson.show(draw_effects([effects]), "columns")
first = effects.panels[0]
lesson.notice("The hour matters most, so its panel comes first.", first.column == "hour")
by_hour = np.ravel(first.effects)
lesson.notice(
    "Its curve peaks at 8:00 and at 17:00. No straight line can show two rush hours.",
    len(by_hour) == 24 and (by_hour[:12].argmax(), by_hour.argmax()) == (8, 17),
)

# %% [markdown]
# These panels are the whole model. Take one value from each, add the constant in the title, and you have its
# answer. Read them with care. The temperature and how warm it *feels* rise together, so the model can give
# their effect to either one. A curve says what the model does, and not what causes what.
#
# The model also has a blind spot. It adds the same rush hour to a Sunday as to a Monday, since a sum cannot
# let one column change another's effect. Hidden layers can. So put a ReLU network behind the curves: that is
# the arm `columns`. Is it better than the same network without them? Both get the ranks.
#
# To save time we take a sixth of the training rows. On so few, one test part would leave much to chance. So
# `compare` *cross-validates*: it deals the rows into five folds, and each seed tests on another fold. It also
# fits what most people would try first: a linear model and, if scikit-learn is installed, boosted trees.
#
# We hand it bare arrays with no dates, so it deals the rows at random. Each test hour then lies between
# hours that the network knows. So these errors flatter: those on later months would be higher.

# %%
drawn = lesson.rng.permutation(len(bikes.train))[::6]  # in time order, every sixth row would repeat few hours
few, target = bikes.train[drawn], bikes.columns.target
table = few.inputs, target.mean + target.spread * few.targets  # so that errors are RMSE in rentals
sizes = {"seeds": lesson.pick(1, 5, 10), "steps": lesson.pick(3, 1000, 2000)}
results, means = judge(table, f"bikes-{lesson.seed}", activations="relu,columns", **sizes)
lesson.notice("The curves lower the error.", means["columns"] < means["relu"])
lesson.notice("Frozen, they do worse. So the learning helped.", means["columns-frozen"] > means["columns"])

# %% [markdown]
# Read the verdict, and not only the means. A lead may also be a mere head start. So `compare` trains the arm
# that is behind for three times as long, and names no winner if it catches up. And a verdict holds only for
# its own data.
#
# For a table of your own, run
#
#     minigrad train additive --data mine.csv --target COLUMN
#     minigrad compare --data mine.csv --target COLUMN
#
# The first draws the curves. The second ends with the command that trains its best network. Decide on the
# arms and the seeds *before* you look at a verdict. If you add seeds until one arm wins, and then stop, luck
# will hand you a winner far more often than once in 20 tries.
#
# ## Exercises
#
# The first takes a function apart as we did with ReLU. Try it on SiLU, and draw the result: is that a bowl
# too? The second is the interval over the seeds. Check it on the leads 1, 2 and 3 from above.


# %%
@lesson.exercise
def even_part(f: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """The even part of f, at the points x."""
    raise NotImplementedError


lesson.check(even_part)


# %%
@lesson.exercise
def lead_and_margin(learned: np.ndarray, fixed: np.ndarray, t: float) -> tuple[float, float]:
    """From each seed's errors: the mean lead, and the ± of its interval. σ is `np.std` with `ddof=1`."""
    raise NotImplementedError


lesson.check(lead_and_margin)

# %% [markdown]
# ## Summary
#
# - A learned activation helps where the task wants a shape that the usual functions lack.
# - Read the learned shape, and try it as a fixed function.
# - On a table, a learned curve for each column gives a model that you can read.
# - Believe a gain only with matched sizes, a frozen control, and an interval that excludes 0.
#
# In `minigrad play`, you can [watch the bowl form](http://127.0.0.1:5006/?preset=bowl).
#
# **To think about.** We picked $|x|$ after looking at results on this very task. What would you have to do
# before you claimed that it suits modular arithmetic in general?
#
# **To think about.** In the additive model of `bikes`, the panel of `working_day` is almost flat. Does it
# follow that working days do not matter for the rentals?
#
# **Further reading.** Andrey Gromov, *Grokking modular arithmetic*, solves this task exactly with a square.
# Teney et al., *Do We Always Need the Simplicity Bias?*, look for the tasks on which learned activations
# win. Agarwal et al., *Neural Additive Models*, learn a curve for each column.
