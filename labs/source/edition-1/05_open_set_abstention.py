# %% [markdown]
# # Lab 05: Open-set abstention
#
# Your model knows a handful of activities. Its owner does hundreds. **What does it say about a
# movement that it has never seen, and can it learn to say "I don't know"?**
#
# **You will** watch a model mislabel an unknown activity, give it a way to refuse, measure that
# without a common mistake, and find out who pays for the refusals.
#
# **Time:** 75 minutes. **Prerequisites:** NumPy broadcasting, and these terms from labs 01 and 02:
# a *window* is a short cut of a recording, the *CNN* is our small convolutional network, and a
# *subject split* tests on people who are not in the training set.

# %%
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

import harlab
from harlab import metrics, splits, views

lab = harlab.Lab("05")
data = lab.data()

# %% [markdown]
# ## 1. An activity that it never saw (7 minutes)
#
# A classifier is **closed-set**: it must choose one of its training classes. The world is an **open
# set**. To imitate that, we hide one activity from training and leave it in the test set. Its
# windows are **unknown** (papers say out-of-distribution, OOD). The rest are **known**
# (in-distribution, ID).
#
# The test people are new too. A third group of people, for **validation**, is used in section 2.

# %%
unknown = "laying" if "laying" in data.y else data.y[0]
people = splits.hold_out(data, "subject", test_size=0.3, val_size=0.2, seed=0)
split = splits.open_set(data, people, unknown=[unknown])
split

# %%
lab.guess("confidence")

# %%
cnn = harlab.CNNClassifier(random_state=0)
closed = harlab.evaluate(cnn, data, split, keep_models=True)
strangers = closed.predictions.query("not known")  # confidence: the top answer's probability

lab.reveal("confidence", 100 * strangers.confidence.median())
views.confusion(closed.predictions.y_true, closed.predictions.y_pred)

# %% tags=["prose"]
called, classes = strangers.y_pred.mode()[0], closed.models[0].classes_
lab.say(f"""
On known activities the model is {closed.runs().accuracy[0]:.0%} accurate. On *{unknown}* it is
always wrong, most often says *{called}*, and typically gives its answer a probability of
{strangers.confidence.median():.0%}. An even spread over its {len(classes)} classes would be
{1 / len(classes):.0%}. Its probabilities say which class fits *best*, not whether any fits.

Now think of a fall detector that was trained on everyday activities. Its owner is on the floor, in
a posture that it never saw. **What will it report, and would anything in its output warn you?**
""")

# %% tags=["claims"]
assert strangers.confidence.median() > 0.5  # more than all the other classes together

# %% [markdown]
# ## 2. Learn to refuse (20 minutes)
#
# To **abstain**, a model needs a **score** of how familiar a window is, and a **threshold** below
# which it answers "unknown".
#
# ### Exercise 1: the simplest score
#
# A network gives each class a raw number, its **logit**. **Softmax** turns a window's logits into
# probabilities:
#
# $$p_c = \frac{e^{l_c}}{\sum_k e^{l_k}}$$
#
# **Max-softmax** is the largest of them: the
# confidence that you just saw. For help, run `lab.hint("max_softmax")` in a new cell, and later
# `lab.solution("max_softmax")`.


# %% exercise="max_softmax"
def max_softmax(logits):
    """Return each window's largest probability. `logits` has shape (windows, classes).

    Logits can be as large as 1000.
    """
    ### BEGIN SOLUTION
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights.max(axis=1) / weights.sum(axis=1)
    ### END SOLUTION


# %%
lab.check("max_softmax", max_softmax)

# %% [markdown]
# ### Exercise 2: set the threshold
#
# You cannot tune a threshold on unknowns, because you do not know what they will be. What you can
# choose is how many *known* windows to keep. Measure that on the validation people: training
# windows would look too familiar, and the test people are off limits. Help:
# `lab.hint("pick_threshold")`.


# %% exercise="pick_threshold"
def pick_threshold(scores, keep):
    """Return the highest threshold t for which `scores >= t` keeps at least the share `keep`."""
    ### BEGIN SOLUTION
    n_kept = int(np.ceil(round(keep * len(scores), 9)))  # 0.55 * 100 is a little over 55
    return np.sort(scores)[-n_kept]
    ### END SOLUTION


# %%
lab.check("pick_threshold", pick_threshold)

# %% [markdown]
# `Abstainer` does both steps, with a choice of six scores. Four read the network's output. Two read
# its **features**: the 64 numbers that it computes from a window just before it scores the classes.
#
# | Score | A window is familiar if... |
# |:--|:--|
# | `max_softmax` | one class has a high probability |
# | `max_logit` | one class has a high logit |
# | `energy` | the logits are high, by the smooth maximum $\log \sum_k e^{l_k}$ |
# | `entropy` | the probabilities are far from evenly spread |
# | `mahalanobis` | its features are near a class's mean, compared with how much they vary |
# | `knn` | its features are near those of its 50th nearest training window |

# %%
lab.guess("caught")

# %%
SCORES = ["max_softmax", "max_logit", "energy", "entropy", "mahalanobis", "knn"]


def try_scores(model, data, split):
    frozen = FrozenEstimator(model)  # already trained: all six scores share one network
    return {s: harlab.evaluate(harlab.Abstainer(frozen, s, keep=0.95), data, split) for s in SCORES}


# %%
guards = try_scores(closed.models[0], data, split)
table = pd.DataFrame([guard.runs().iloc[0] for guard in guards.values()], index=SCORES)
lab.reveal("caught", 100 * table.unknown_refused["max_softmax"])
table[["known_kept", "unknown_refused"]].round(2)

# %% [markdown]
# Move the threshold. The right panel is the **ROC curve**, which shows all thresholds at once. We
# call unknown windows **positive**, since they are what we want to catch. So the **true-positive
# rate** (TPR) is the share of unknown windows refused, and the **false-positive rate** (FPR) is the
# share of known windows refused.
#
# With `max_softmax`, how many known windows must you give up to refuse 95% of the unknown ones? And
# with `mahalanobis`?

# %%
views.threshold_explorer(guards)

# %% [markdown]
# ## 3. Measure it, and mind the ties (20 minutes)
#
# ### Exercise 3: AUROC
#
# The area under the ROC curve, **AUROC**, has a plain meaning. Pick one known and one unknown
# window: it is the chance that the known one scores higher, with a tie counting half. 1 is perfect,
# and 0.5 is a coin toss. Help: `lab.hint("auroc")`.


# %% exercise="auroc"
def auroc(known, unknown):
    """Return the AUROC of two arrays of scores, which may differ in length."""
    ### BEGIN SOLUTION
    wins, ties = known[:, None] > unknown, known[:, None] == unknown
    return wins.mean() + ties.mean() / 2
    ### END SOLUTION


# %%
lab.check("auroc", auroc)

# %% [markdown]
# The other usual number is the one that you looked for with the slider: **FPR@95TPR**, the share of
# known windows refused when 95% of the unknown ones are. Lower is better. Many tutorials compute it
# in two lines. We try them on a useless, made-up score that gives every window 0.5.


# %%
def textbook_fpr(known, unknown):
    threshold = np.quantile(unknown, 0.95)
    return np.mean(known < threshold)


print("FPR@95TPR:", textbook_fpr(known=np.full(100, 0.5), unknown=np.full(100, 0.5)))

# %% [markdown]
# ### Exercise 4: why is it perfect?
#
# Experiment in a new cell, then choose.
#
# - **a**: 100 windows are too few for a 95% quantile
# - **b**: nothing is below the threshold, so no unknown window is refused either
# - **c**: it takes the wrong class as positive
# - **d**: the result is right, and a constant score is a good detector
#
# Answer with a letter in quotes. Help: `lab.hint("why_zero")`.

# %% exercise="why_zero"
### BEGIN SOLUTION
why_zero = "b"  # its TPR is 0%, not 95%
### END SOLUTION

# %%
lab.check("why_zero", why_zero)

# %% [markdown]
# ### Exercise 5: repair it
#
# Ties are real: in single precision, max-softmax rounds to exactly 1.0 for confident windows. Write
# a version that handles ties. Help: `lab.hint("fpr_at_95")`.


# %% exercise="fpr_at_95"
def fpr_at_95(known, unknown):
    """Return the share of known windows refused, with unknown as the positive class.

    Refuse every score at or below a threshold: the lowest one that catches 95% of `unknown`.
    """
    ### BEGIN SOLUTION
    n_caught = int(np.ceil(0.95 * len(unknown)))
    return np.mean(known <= np.sort(unknown)[n_caught - 1])
    ### END SOLUTION


# %%
lab.check("fpr_at_95", fpr_at_95)

# %% [markdown]
# One more trap. Some papers call *known* windows positive. Their FPR@95TPR is then the share of
# unknown windows accepted when 95% of the known ones are: another number under the same name. So
# always say which you mean. AUROC is the same either way.
#
# Neither asks whether the kept windows get the right label. **OSCR** (open-set classification rate)
# does: it is AUROC in which a known window wins only if it is also classified correctly.

# %%
headings = {
    "accuracy": "Accuracy on known",
    "auroc": "AUROC (either positive)",
    "fpr95_ood_positive": "FPR@95TPR (unknown positive)",
    "fpr95_id_positive": "FPR@95TPR (known positive)",
    "oscr": "OSCR (known positive)",
}
table[list(headings)].rename(columns=headings).round(2)

# %% tags=["claims"]
assert textbook_fpr(np.full(100, 0.5), np.full(100, 0.5)) == 0
assert (table.fpr95_ood_positive - table.fpr95_id_positive).abs().max() > 0.05
if data.name == "uci_har":
    assert table.auroc["mahalanobis"] > max(0.95, table.auroc["max_softmax"])

# %% [markdown]
# ## 4. Is there a best score? (8 minutes)
#
# That was one unknown activity. Now each activity takes its turn, with a new network each time.

# %%
lab.guess("winner")


# %%
def auroc_grid(data):
    people = splits.hold_out(data, "subject", test_size=0.3, val_size=0.2, seed=0)
    turns = {name: splits.open_set(data, people, unknown=[name]) for name in np.unique(data.y)}
    models = harlab.evaluate(cnn, data, turns.values(), keep_models=True).models
    rows = {}
    for (name, turn), model in zip(turns.items(), models, strict=True):
        rows[name] = {s: r.runs().auroc[0] for s, r in try_scores(model, data, turn).items()}
    return pd.DataFrame(rows).T.rename_axis(index="Unknown activity", columns="Score")


# %% [markdown]
# A row is one unknown activity, so look along the rows for the best score.

# %%
grid = auroc_grid(data)
winners = grid.idxmax(axis=1).nunique()
lab.reveal("winner", "yes" if winners == 1 else "no")

NOTE = "AUROC on unseen people, positive = unknown. Red is worse than a coin toss."
title = f"On {data.name}, {winners} different scores come first"
views.grid(grid, title=title, note=NOTE, chance=0.5)

# %% [markdown]
# A red cell is no bug. It means that the unknown activity looked *more* familiar than the known
# ones, as can happen when it closely resembles one of them. One data set is itself a small sample,
# so unless you are already on it, here is the grid for the built-in shoulder exercises too.

# %%
on_watch = grid
if data.name != "watch":
    on_watch = auroc_grid(harlab.load("watch"))
    views.grid(on_watch, title="On watch the pattern is different", note=NOTE, chance=0.5).show()

# %% tags=["prose"]
weakest, usual = grid.mahalanobis.idxmin(), on_watch.max_softmax
lab.say(f"""
On `{data.name}`, Mahalanobis runs from {grid.mahalanobis.max():.2f} down to
{grid.mahalanobis.min():.2f} (for *{weakest}*). And max-softmax, the score that most people reach
for, can be far below chance: on `watch` it gets **{usual.min():.2f}** for *{usual.idxmin()}*. Each
cell is one network on one draw of people, so read the pattern and not the second decimal.
""")

# %% tags=["claims"]
assert grid.idxmax(axis=1).nunique() > 1 and grid.min(axis=None) < 0.45
assert usual.min() < 0.35

# %% [markdown]
# ## 5. What do refusals buy, and who pays? (12 minutes)
#
# Back to our first unknown activity. A product owner asks: if the model answers only this share of
# windows (its **coverage**), how often is it wrong (its **risk**)? Suppose that you can accept a
# risk of 10%. Does every score get that low, and with how much coverage?

# %%
views.risk_coverage({s: guards[s] for s in ["max_softmax", "energy", "mahalanobis"]})

# %% [markdown]
# A model is **calibrated** if its answers at 80% confidence are right 80% of the time. The
# **calibration error** is the average gap between confidence and accuracy, over bins of confidence.

# %%
rows = closed.predictions.assign(right=lambda t: t.y_true == t.y_pred)
parts = {"known windows only": rows.query("known"), "with the unknown activity": rows}
errors = pd.Series({k: metrics.calibration_error(t.confidence, t.right) for k, t in parts.items()})
errors.round(2).to_frame("calibration error")

# %% [markdown]
# A calibration error measured on known activities understates the one that you meet in use.
#
# Finally, an unusual *person* is unfamiliar too, even when doing an ordinary thing. We repeat the
# experiment over five draws of people, and count only refusals of known activities.

# %% tags=["claims"]
assert errors.iloc[1] > errors.iloc[0]

# %%
lab.guess("refused")

# %%
draws = [splits.hold_out(data, "subject", val_size=0.2, seed=seed) for seed in range(5)]
draws = [splits.open_set(data, draw, unknown=[unknown]) for draw in draws]
guarded = harlab.evaluate(harlab.Abstainer(cnn, "mahalanobis", keep=0.95), data, draws)
refused = 1 - guarded.by("subject").known_kept

lab.reveal("refused", 100 * refused.max())
views.refusals(guarded, "subject")

# %% tags=["prose"]
lab.say(f"""
The same rule refuses {refused.min():.0%} of one person's ordinary movements and
**{refused.max():.0%}** of subject {refused.idxmax()}'s. "Keeps 95%" is an average over validation
people, and no promise to anyone.
""")

# %% tags=["claims"]
assert refused.max() > 0.1 and refused.min() < 0.05

# %% [markdown]
# ## 6. Natural unknowns (3 minutes)
#
# Hiding a class is artificial. The `hapt` data set has real unknowns: the **postural transitions**,
# such as sitting down or getting up, which everybody makes and few models are trained on. If `hapt`
# is missing, this cell says how to get it. Which score would you ship here?

# %%
if lab.has("hapt"):
    hapt = harlab.load("hapt")
    transitions = [name for name in np.unique(hapt.y) if " to " in name]
    natural = splits.open_set(hapt, splits.hold_out(hapt, "subject", val_size=0.2), transitions)
    model = harlab.evaluate(cnn, hapt, natural, keep_models=True).models[0]
    runs = [guard.runs().iloc[0] for guard in try_scores(model, hapt, natural).values()]
    print(pd.DataFrame(runs, index=SCORES)[["known_kept", "unknown_refused"]].round(2))

# %% [markdown]
# ## 7. Your turn (5 minutes)
#
# How much of the first AUROC was the draw of people? Try your own.

# %%
my_draw = 0  # change this to a whole number of your own, such as 1407
own = splits.open_set(data, splits.hold_out(data, "subject", val_size=0.2, seed=my_draw), [unknown])
lab.report(100 * harlab.evaluate(cnn, data, own).runs().auroc[0], data)

# %% [markdown] written="explain_abstention"
# **Explain.** A vendor says that its fall detector "knows when it does not know, with an AUROC of
# 0.99". In three or four sentences: what do you ask before you believe it?

# %% [markdown] rubric="explain_abstention"
# Half the points each:
#
# - Which activities were unknown, how many, and on which people: a score can be perfect for one
#   unknown and below chance for the next.
# - How the threshold was set (on validation people, without unknowns), and what it costs: known
#   windows refused, above all for the most-refused person.

# %% [markdown]
# ## Quiz

# %%
lab.quiz()

# %% [markdown]
# ## The rule
#
# **Confidence is not familiarity.** Test with activities that the model never saw, several of them,
# on people it never saw. Set the threshold on validation people, name the positive class, and look
# at who is refused.
#
# **Read more:** Hendrycks and Gimpel, "A Baseline for Detecting Misclassified and
# Out-of-Distribution Examples in Neural Networks" (2017), and Yang et al., "OpenOOD" (2022).
#
# **Next:** [Lab 06, How benchmarks lie](06_how_benchmarks_lie.ipynb).
