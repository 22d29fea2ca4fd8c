# %% [markdown]
# # Lab 02: Random against subject splits
#
# You shuffle your data, train on one part, test on the rest, and get an excellent score. **Will
# that score hold for your first customer?**
#
# **You will** test one model in two ways, get two very different accuracies, and find out which one
# to believe.
#
# **Time:** 65 minutes. **Prerequisites:** NumPy masks, and these words from lab 01. A *recording*
# is one unbroken stream of sensor samples. A *window* is a piece of 128 samples, which overlaps
# each of its neighbours by half. A *subject* is a person who was recorded.

# %%
import numpy as np
import pandas as pd
import plotly.express as px

import harlab
from harlab import views

px.defaults.template = "simple_white"  # and colours that colour-blind readers can tell apart:
px.defaults.color_discrete_sequence = ["#07b", "#e90", "#097", "#c7a", "#5be", "#d50", "#000"]

lab = harlab.Lab("02", edition=2)
data = lab.data()

# %% [markdown]
# We use the model that you built in lab 01. Its features are the mean and the standard deviation of
# each channel. It scales them, and then asks the five nearest training windows.

# %%
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, y, person = data.X[:, :6], data.y, data.meta.subject.to_numpy()
features = np.hstack([X.mean(axis=2), X.std(axis=2)])


def new_model(neighbours=5):
    return make_pipeline(StandardScaler(), KNeighborsClassifier(neighbours))


# %% [markdown]
# ## 1. A very good score (12 minutes)
#
# The usual way to test a model is **cross-validation**. You shuffle the data and divide it into
# five parts, called **folds**. You train on four folds and test on the fifth. You do that five
# times, so that each fold is tested once, and you get five accuracies.
#
# scikit-learn's `KFold` makes the folds. Its `split` method gives two arrays of positions for each
# fold. Here it is on six items and three folds:

# %%
from sklearn.model_selection import KFold

for train, test in KFold(n_splits=3, shuffle=True, random_state=0).split(np.zeros(6)):
    print("train on", train, "and test on", test)

# %% [markdown]
# ### Exercise 1: cross-validate with shuffled folds
#
# Make five shuffled folds. For each, train `model` on the training rows, and measure its accuracy
# on the test rows with `model.score(rows, labels)`. Each call of `model.fit` starts from nothing,
# so you can use the same `model` five times.
#
# Write the loop yourself this once: `cross_val_score` and its relatives are not allowed here. For
# help, run `lab.hint("shuffled_scores")` in a new cell, and later
# `lab.solution("shuffled_scores")`.


# %% exercise="shuffled_scores"
from sklearn.model_selection import KFold


def shuffled_scores(model, features, y):
    """Return a list of five accuracies, one per shuffled fold."""
    ### BEGIN SOLUTION
    folds = KFold(n_splits=5, shuffle=True, random_state=0)
    scores = []
    for train, test in folds.split(features):
        model.fit(features[train], y[train])
        scores.append(model.score(features[test], y[test]))
    return scores
    ### END SOLUTION


# %%
lab.check("shuffled_scores", shuffled_scores)

# %%
shuffled = 100 * np.array(lab.run("shuffled_scores", new_model(), features, y))
print("Accuracy of each fold (%):", shuffled.round(1))
print(f"Mean ± standard deviation: {shuffled.mean():.1f} ± {shuffled.std():.1f}")

# %% [markdown]
# The accuracy is above 90%, and the five folds agree closely. This looks like a result that you can
# trust. But in lab 01 the same model got only about 80%. Something is wrong with one of the tests.

# %% tags=["claims"]
assert shuffled.mean() > 90 and shuffled.std() < 1.5

# %% [markdown]
# ## 2. What leaked? (12 minutes)
#
# A test set should be as new to the model as a real customer will be. If the model has already seen
# a part of it, we say that information has **leaked**.
#
# Remember that neighbouring windows overlap by half. Shuffling does not know that. It can put a
# window into the test set, and both of its neighbours into the training set.
#
# ![One recording with three windows. The middle one is a test window. Its first half is also in the
# training window before it, and its second half is in the training window after
# it.](../diagrams/neighbours.svg)
#
# ### Exercise 2: how often does that happen?
#
# Two windows share samples if both of these are true:
#
# - they come from the same recording;
# - their starts are less than `length` samples apart.
#
# Go through the test windows one by one, and ask whether *any* training window shares samples with
# it. Return the share of test windows for which the answer is yes. `np.flatnonzero(is_test)` gives
# the positions of the test windows. Help: `lab.hint("leaked_share")`.


# %% exercise="leaked_share"
def leaked_share(recording, start, is_test, length):
    """Return the share (from 0 to 1) of test windows that overlap a training window.

    The first three arguments are arrays with one entry per window: the id of its recording, the
    position of its first sample in that recording, and whether it is a test window.
    """
    ### BEGIN SOLUTION
    leaked = []
    for i in np.flatnonzero(is_test):
        overlaps = (recording == recording[i]) & (np.abs(start - start[i]) < length)
        leaked.append((overlaps & ~is_test).any())
    return np.mean(leaked)
    ### END SOLUTION


# %%
lab.check("leaked_share", leaked_share)

# %%
lab.guess("leaked", ...)

# %% [markdown]
# We measure it for one shuffled fold, which is a random fifth of the windows.

# %%
recording = pd.factorize(data.meta.recording)[0]  # one number for each recording
start = data.meta.start.to_numpy()
in_fold = np.random.default_rng(0).random(len(y)) < 0.2  # True for about one window in five

leak = lab.run("leaked_share", recording, start, in_fold, 128)
lab.reveal("leaked", 100 * leak)

# %% [markdown]
# Almost every test window has leaked. A test window is free of this leak only if both of its
# neighbours are test windows too. That happens for about 0.2 × 0.2 = 4% of them. A window at the
# end of a recording has only one neighbour, so the real share is somewhat higher.

# %% tags=["claims"]
assert 0.9 < leak < 0.98

# %% [markdown]
# ## 3. Test on new people (10 minutes)
#
# There is a second leak. After shuffling, every test *person* is in the training set too. Your
# customer will not be. So we should divide the people into folds, and keep all the windows of one
# person together. Papers call this a **subject split**.
#
# scikit-learn calls things that must stay together a **group**. `GroupKFold` works like `KFold`,
# but it never divides a group. You tell it the group of each row with `groups=`.
#
# ### Exercise 3: cross-validate by person
#
# Return the accuracies of five folds again, now with each person as a group. Make them with `folds
# = GroupKFold(n_splits=5)`. Then you can copy your loop, and use `folds.split(features, y,
# groups=...)`. Or you can let scikit-learn run the loop: `cross_val_score(model, features, y,
# cv=folds, groups=...)` returns the five accuracies. Help: `lab.hint("grouped_scores")`.

# %% exercise="grouped_scores"
from sklearn.model_selection import GroupKFold, cross_val_score


def grouped_scores(model, features, y, person):
    """Return five accuracies, each on people that the model did not train on.

    `person` is an array that says whose each window is.
    """
    ### BEGIN SOLUTION
    return cross_val_score(model, features, y, cv=GroupKFold(n_splits=5), groups=person)
    ### END SOLUTION


# %%
lab.check("grouped_scores", grouped_scores)

# %% [markdown]
# We count differences between accuracies in **points**. From 90% to 85% is a loss of 5 points.

# %%
lab.guess("gap", ...)

# %%
grouped = 100 * np.array(lab.run("grouped_scores", new_model(), features, y, person))
lab.reveal("gap", shuffled.mean() - grouped.mean())
print(f"Shuffled:  {shuffled.mean():.1f} ± {shuffled.std():.1f}")
print(f"By person: {grouped.mean():.1f} ± {grouped.std():.1f}")

px.strip(
    pd.DataFrame({"shuffled": shuffled, "by person": grouped}),
    labels={"variable": "Folds", "value": "Accuracy (%)"},
    title="The same model and the same data, tested in two ways",
).update_traces(marker_size=11)

# %% [markdown]
# **In the figure.** Each dot is one fold. The five shuffled folds lie high and close together. The
# five folds by person all lie lower, and further apart. The **gap** between the two means is about
# 16 points on `watch` (94% against 78%), and about 10 points on `uci_har`.
#
# The model did not get worse. The first test asked an easier question: "Can you recognise more
# windows from people you know?" Only the second test asks what your customer will ask.
#
# The larger spread is real too. People differ, so it matters who is in the test fold. Shuffling
# hides this, because every shuffled fold holds the same mix of everybody.

# %% tags=["claims"]
assert grouped.max() < shuffled.min() and grouped.std() > 2 * shuffled.std()
assert abs(shuffled.mean() - grouped.mean() - {"watch": 16, "uci_har": 10}[data.name]) < 1
assert data.name != "watch" or (round(shuffled.mean()), round(grouped.mean())) == (94, 78)

# %% [markdown]
# ## 4. Which leak matters more? (6 minutes)
#
# The split by person removed two leaks at once: shared samples and shared people. To separate them,
# we need a test that removes only one. If we keep only every second window, no two windows overlap.
# Shuffling them shares people, but no samples.
#
# ![Three ways to split the windows of several people. Shuffled: training and test share samples and
# people. Shuffled with no overlap: they share people only. By person: they share
# nothing.](../diagrams/three-splits.svg)

# %%
lab.guess("cause", ...)

# %%
apart = start % 128 == 0  # every second window
no_overlap = 100 * np.array(lab.run("shuffled_scores", new_model(), features[apart], y[apart]))

lost = {
    "shared samples": shuffled.mean() - no_overlap.mean(),
    "shared people": no_overlap.mean() - grouped.mean(),
}
lab.reveal("cause", max(lost, key=lost.get))
pd.Series(lost, name="points of the gap").round(1).to_frame()

# %% [markdown]
# Removing the overlap closes less than half of the gap. (And a part of that is only because the
# model had half as many training windows.) The larger leak is the person. Each person moves in
# their own way, and repeats that way in every window. **Windows without overlap do not make a
# shuffled test honest.**

# %% tags=["claims"]
assert 0 < lost["shared samples"] < lost["shared people"]

# %% [markdown]
# ## 5. Does a network have the same gap? (15 minutes)
#
# A network takes longer to train, so people often use one split instead of five folds.
#
# ### Exercise 4: split by person
#
# Choose `n_test` different people at random. All their windows form the test set, and all other
# windows form the training set. These tools will help:
#
# - `np.random.default_rng(seed).choice(items, n, replace=False)` chooses `n` different items. The
#   same `seed` always gives the same choice, so others can repeat your experiment.
# - `np.isin(a, b)` is a mask that says which entries of `a` occur in `b`.
#
# Help: `lab.hint("subject_split")`.


# %% exercise="subject_split"
def subject_split(person, n_test, seed):
    """Return (train, test): two arrays with the positions of windows, as `KFold` gives them."""
    ### BEGIN SOLUTION
    chosen = np.random.default_rng(seed).choice(np.unique(person), n_test, replace=False)
    is_test = np.isin(person, chosen)
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)
    ### END SOLUTION


# %%
lab.check("subject_split", subject_split)

# %% [markdown]
# We make five of your splits, each with 30% of the people in the test set. For comparison we make
# five shuffled splits of the same size.

# %%
from sklearn.model_selection import ShuffleSplit

n_test = round(0.3 * len(np.unique(person)))
splits = {
    "shuffled": list(ShuffleSplit(5, test_size=0.3, random_state=0).split(features)),
    "by person": [lab.run("subject_split", person, n_test, seed) for seed in range(5)],
}

# %% [markdown]
# `harlab.evaluate` trains the CNN of lab 01 on each split. The ten networks take about half a
# minute.

# %%
cnn = harlab.CNNClassifier(random_state=0)
results = {way: harlab.evaluate(cnn, data, five) for way, five in splits.items()}
views.draws(results, title="The CNN is less steady on new people")

# %% [markdown]
# **In the figure.** Each dot is one network. As in your figure, the shuffled splits lie close
# together, and the splits by person lie further apart. Their mean is lower too: much lower on
# `watch`, and only a little lower on `uci_har`.
#
# Is the gap equally large for every model? Here is the CNN beside three versions of your model, all
# on the same ten splits.

# %%
gaps = pd.DataFrame()
for way, five in splits.items():
    for k in (1, 5, 50):
        scores = [new_model(k).fit(features[a], y[a]).score(features[b], y[b]) for a, b in five]
        gaps.loc[f"nearest {k}", way] = 100 * np.mean(scores)
    gaps.loc["CNN", way] = 100 * results[way].runs().accuracy.mean()

gaps["gap"] = gaps["shuffled"] - gaps["by person"]
gaps.round(1)

# %% [markdown]
# **The more a model memorises, the more a leak helps it.** With one neighbour, the model copies the
# label of the single most similar training window. After shuffling, that window usually comes from
# the same person, so the gap is large. With 50 neighbours, many people vote, and the gap is much
# smaller. This also means that a shuffled test can choose the wrong model. It prefers one neighbour
# to 50 by many points, although for new people it is about as good, or worse.
#
# The CNN stores no windows. It has to find patterns that fit many windows at once. On `uci_har` it
# trains on 21 people, and its patterns also fit new people: its gap is below 3 points. On `watch`
# it trains on only 7 people, and its gap is about 10 points. So a small gap is a property of one
# model on one data set. You cannot know the gap without testing on new people.

# %% tags=["claims"]
assert len(set(person)) - n_test == {"uci_har": 21, "watch": 7}[data.name]
by_split = {way: result.runs().accuracy for way, result in results.items()}
assert by_split["by person"].std() > 2 * by_split["shuffled"].std()
assert gaps.gap["nearest 1"] > gaps.gap["nearest 5"] > gaps.gap["nearest 50"] > 0
assert gaps.gap["nearest 1"] > 1.7 * gaps.gap["nearest 50"]
advantage = gaps.loc["nearest 1"] - gaps.loc["nearest 50"]
assert advantage["shuffled"] > 5 and advantage["by person"] < 1
assert 8 < gaps.gap["CNN"] < 13 if data.name == "watch" else 0 < gaps.gap["CNN"] < 3
a, b = splits["shuffled"][0]
one = new_model(1).fit(features[a], person[a])
assert one.score(features[b], person[b]) > 0.6

# %% [markdown]
# ## 6. Your turn (10 minutes)
#
# ### Exercise 5: choose the split
#
# A split by person is not always the right test. The right test hides whatever will be new in use.
#
# A clinic records each patient at a first visit, and trains a model on those recordings. It then
# uses the model on **the same patients** at later visits. Which test set measures that use?
#
# - **a**: random windows from all visits
# - **b**: whole later visits of the same patients
# - **c**: patients who are not in the training set
# - **d**: random windows, cut without overlap
#
# Answer with a letter in quotes. Help: `lab.hint("split_for_the_clinic")`.

# %% exercise="split_for_the_clinic"
### BEGIN SOLUTION
split_for_the_clinic = "b"  # the visit will be new, and the person will not
### END SOLUTION

# %%
lab.check("split_for_the_clinic", split_for_the_clinic)

# %% [markdown]
# Many papers make one split, and report its accuracy in their abstract. Choose your own seed, and
# see which number you would have published.

# %%
my_draw = 0  # change this seed to a whole number of your own, such as 1407
my_train, my_test = lab.run("subject_split", person, n_test, my_draw)
my_model = new_model().fit(features[my_train], y[my_train])
lab.report(100 * my_model.score(features[my_test], y[my_test]), data)

# %% [markdown] written="explain_the_gap"
# **Explain.** Your manager asks why the accuracy fell when you "only changed the split". Which
# accuracy should the company advertise? Answer in three or four sentences, with your own numbers.

# %% [markdown] rubric="explain_the_gap"
# Half the points each:
#
# - The shuffled split has the same samples and the same people in training and test. So it does not
#   measure new customers.
# - The company should advertise the accuracy by person, as a mean over several folds with its
#   spread. The answer quotes these numbers from the lab.

# %% [markdown]
# ## Quiz

# %%
lab.quiz()

# %% [markdown]
# ## The rule
#
# **Keep out of training whatever will be new in use.** For most products, that is at least the
# person. Test on several groups of people, and report the spread with the mean.
#
# **Read more:** scikit-learn's guide to
# [cross-validation with groups](https://scikit-learn.org/stable/modules/cross_validation.html).
# Tello, Degeler and Lazovik found shuffled windows in many published studies:
# ["Too Good To Be True"](https://arxiv.org/abs/2310.11950) (2023).
#
# **Next:** [Lab 03, The subject lottery](03_the_subject_lottery.ipynb).

# %% [markdown] tags=["standalone"]
# ## The same without harlab
#
# Paste this cell into your own project, and replace the lines that load the recordings. Here they
# load `watch` from the package seglearn, so the numbers can differ from those above.


# %% tags=["standalone"]
def compare_splits():
    import numpy as np
    from numpy.lib.stride_tricks import sliding_window_view
    from seglearn.datasets import load_watch
    from sklearn.model_selection import GroupKFold, KFold, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    watch = load_watch()  # recordings of shape (time, channels), with an activity and a person each
    pieces = [sliding_window_view(signal, 128, axis=0)[::64] for signal in watch["X"]]
    counts = [len(piece) for piece in pieces]
    X = np.concatenate(pieces)
    y, person = np.repeat(watch["y"], counts), np.repeat(watch["subject"], counts)

    features = np.hstack([X.mean(axis=2), X.std(axis=2)])
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(n_neighbors=5))
    shuffled = cross_val_score(model, features, y, cv=KFold(5, shuffle=True, random_state=0))
    by_person = cross_val_score(model, features, y, cv=GroupKFold(5), groups=person)
    print(f"Shuffled:  {shuffled.mean():.1%} ± {shuffled.std():.1%}")
    print(f"By person: {by_person.mean():.1%} ± {by_person.std():.1%}")


compare_splits()
