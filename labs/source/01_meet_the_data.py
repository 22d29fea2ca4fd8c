# %% [markdown]
# # Lab 01: Meet the data
#
# You are building a wearable that tells what its owner is doing. **What does your model really see
# of a moving person?**
#
# **You will** build a whole activity classifier, from raw recordings to predictions. Then you will
# train a small neural network, and compare the two.
#
# **Time:** 60 minutes. **Prerequisites:** lab 00, NumPy indexing, and `fit` and `predict` in
# scikit-learn. You do not need to know torch.

# %%
import numpy as np
import pandas as pd
import plotly.express as px

import harlab
from harlab import views

px.defaults.template = "simple_white"  # and colours that colour-blind readers can tell apart:
px.defaults.color_discrete_sequence = ["#07b", "#e90", "#097", "#c7a", "#5be", "#d50", "#000"]

lab = harlab.Lab("01", edition=2)
data = lab.data()

# %% [markdown]
# ## 1. The signals (6 minutes)
#
# A phone or a watch has two motion sensors. Each measures along the device's own x, y and z axes,
# so together they give six **channels**.
#
# - The **accelerometer** measures acceleration, in g. It also feels gravity, as you saw in lab 00.
# - The **gyroscope** measures how fast the device turns, in radians per second. At rest it reads 0.
#
# Papers call a person who was recorded a **subject**, and so do some figures in this course.
#
# Go through the activities of one person. Which two look most alike? Then keep the activity, and
# change the person. What stays the same?

# %%
views.signal_explorer(data)

# %% [markdown]
# **In the figure.** The upper panel shows the three accelerometer channels over ten seconds, and
# the lower panel the three gyroscope channels. Activities differ in two simple ways. The *level* of
# a line shows how the device is tilted. The *size of its waves* shows how strong the movement is.
# Section 3 turns these two observations into numbers.
#
# ## 2. From recordings to windows (12 minutes)
#
# A **recording** is one unbroken stream of samples. Here, each recording shows one person doing one
# activity. Recordings differ in length. (`uci_har` has three extra channels, which were computed
# from the accelerometer. The labs use only the first six, and write that as `[:6]`.)

# %%
recordings = lab.recordings(data)
print(len(recordings), "recordings. The first three have these shapes (channels, time):")
print([signal[:6].shape for signal in recordings.signal[:3]])

# %% [markdown]
# A classifier needs inputs of one size. So we cut each recording into **windows** of the same
# `length`. A new window starts every `step` samples. If the step is shorter than the length,
# neighbouring windows **overlap**: they contain some of the same samples.
#
# ![A recording of 10 samples, cut with length 4 and step 3. The three windows start at samples 0, 3
# and 6. Each shares one sample with the next.](../diagrams/windows.svg)
#
# ### Exercise 1: cut a recording into windows
#
# Return all the whole windows of one recording, in one array. If a few samples are left at the end,
# drop them. The number of samples is `signal.shape[1]`. `np.stack` joins a list of equally large
# arrays into one. For help, run `lab.hint("make_windows")` in a new cell, and later
# `lab.solution("make_windows")`.


# %% exercise="make_windows"
def make_windows(signal, length, step):
    """Cut `signal` (channels, time) into an array of shape (windows, channels, length)."""
    ### BEGIN SOLUTION
    starts = range(0, signal.shape[1] - length + 1, step)
    return np.stack([signal[:, start : start + length] for start in starts])
    ### END SOLUTION


# %%
lab.check("make_windows", make_windows)

# %% [markdown]
# Now cut every recording. We use the most common choice: 128 samples per window, and a step of 64.
# Each window gets the activity of its recording as its label. We also note whose window it is.
# **Always keep that information.** Every later lab needs it.

# %%
pieces = [lab.run("make_windows", signal[:6], 128, 64) for signal in recordings.signal]
windows_per_recording = [len(piece) for piece in pieces]

X = np.concatenate(pieces)
y = np.repeat(list(recordings.activity), windows_per_recording)
person = np.repeat(list(recordings.person), windows_per_recording)
print("X has shape (windows, channels, time) =", X.shape)

# %% tags=["claims"]
assert np.allclose(X, data.X[:, :6], atol=1e-4) and (y == data.y).all()

# %% [markdown]
# ## 3. From windows to features (8 minutes)
#
# One window holds 6 × 128 = 768 numbers. A simple model works better with a few numbers that
# describe the window. Such numbers are called **features**. We take two from each channel:
#
# - its **mean**, which is the level of the line;
# - its **standard deviation**, which is the size of its waves.
#
# ### Exercise 2: compute the features
#
# Return a table with one row per window. Put the means of all channels first, and then their
# standard deviations. Six channels give 12 columns. Help: `lab.hint("window_features")`.


# %% exercise="window_features"
def window_features(X):
    """Turn X (windows, channels, time) into an array of shape (windows, 2 * channels)."""
    ### BEGIN SOLUTION
    return np.hstack([X.mean(axis=2), X.std(axis=2)])
    ### END SOLUTION


# %%
lab.check("window_features", window_features)

# %% [markdown]
# Do the features tell the activities apart? Here are two of the 12, for every fifth window.

# %%
features = lab.run("window_features", X)
px.scatter(
    pd.DataFrame({"Activity": y[::5]}),
    x=features[::5, 0],
    y=features[::5, 6],
    color="Activity",
    symbol="Activity",
    labels={"x": "Mean of acc_x (g)", "y": "Standard deviation of acc_x (g)"},
    title="Windows of the same activity lie near each other",
)

# %% [markdown]
# **In the figure.** Each dot is one window, and its colour is its activity. The dots of one
# activity form one or two clouds. Some clouds lie apart, and others cover each other. The other ten
# features help to separate those.
#
# ## 4. Your classifier (14 minutes)
#
# If windows of the same activity lie near each other, we can label a new window by looking at its
# neighbours. The **nearest neighbours** model stores all training windows. For a new window, it
# finds the five stored windows with the most similar features, and answers with their most common
# activity.
#
# There is one problem. The features have different units, and a feature with large numbers would
# decide the distance alone. So we **scale** each feature: we subtract its mean and divide by its
# standard deviation. scikit-learn's `StandardScaler` does that.
#
# The scaler *learns* that mean and that standard deviation from data. It must learn them from the
# training windows only, because a finished product cannot know its future users in advance. A
# **pipeline** makes sure of this. It joins several steps into one model. Its `fit` trains every
# step on the training data, and its `predict` only applies them.
#
# ### Exercise 3: train a pipeline
#
# Use `make_pipeline(first_step, second_step)` to join a `StandardScaler` and a
# `KNeighborsClassifier` with five neighbours. Train the pipeline, and return it. Help:
# `lab.hint("fit_classifier")`.

# %% exercise="fit_classifier"
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def fit_classifier(features, y):
    """Return a trained pipeline: a scaler, then five nearest neighbours."""
    ### BEGIN SOLUTION
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(n_neighbors=5))
    return model.fit(features, y)
    ### END SOLUTION


# %%
lab.check("fit_classifier", fit_classifier)

# %% [markdown]
# For the test we set aside every third *person*, with all their windows. Lab 02 explains why we
# choose people and not windows. `is_test` is a **mask**: an array with True or False for each
# window. `~is_test` is its opposite.

# %%
is_test = np.isin(person, np.unique(person)[::3])
print("Test people:", np.unique(person[is_test]))

# %%
lab.guess("accuracy", ...)

# %%
classifier = lab.run("fit_classifier", features[~is_test], y[~is_test])
predicted = classifier.predict(features[is_test])

accuracy = np.mean(predicted == y[is_test])
lab.reveal("accuracy", 100 * accuracy)
views.confusion(y[is_test], predicted)

# %% [markdown]
# **In the figure.** This is a **confusion matrix**. Each row is one true activity, and shows what
# the model called its windows. The numbers on the diagonal are the correct answers. The diagonal
# number of a row is the **recall** of that activity: the share of its windows that the model
# recognises.
#
# Your classifier gets about four windows in five right, from only 12 numbers each. But its errors
# are not spread evenly. Some activities are recognised far more often than others. Find the largest
# number outside the diagonal, and look at those two activities in the first figure of this lab.

# %% tags=["claims"]
recalls = pd.Series(predicted == y[is_test]).groupby(y[is_test]).mean()
assert 0.74 < accuracy < 0.86 and recalls.max() - recalls.min() > 0.15

# %% [markdown]
# ## 5. A network that learns its own features (15 minutes)
#
# You chose the mean and the standard deviation by hand. A **convolutional neural network** (CNN)
# learns its features from the data. It slides short patterns along the window, and measures how
# well each pattern matches. Later layers combine those matches into one score per activity.
#
# The next cell builds such a network in torch. You do not need to follow every argument.

# %%
import torch
from torch import nn


def layer(n_inputs, n_patterns, pattern_length, stride):
    return nn.Sequential(
        nn.Conv1d(n_inputs, n_patterns, pattern_length, stride),  # slide the patterns along
        nn.BatchNorm1d(n_patterns),  # keep the numbers on a steady scale
        nn.ReLU(),  # set negative numbers to zero
    )


def new_network(n_activities):
    return nn.Sequential(
        nn.BatchNorm1d(6),  # scale the channels, as your StandardScaler did
        layer(6, 32, pattern_length=7, stride=4),
        layer(32, 48, pattern_length=5, stride=2),
        layer(48, 64, pattern_length=3, stride=2),
        nn.AdaptiveAvgPool1d(1),  # average over time
        nn.Flatten(),
        nn.Linear(64, n_activities),  # one score per activity
    )


# %% [markdown]
# A new network has random **weights** (the numbers inside it), so its answers are random too.
# Training improves the weights in many small steps. Each step looks at one **batch** of windows:
# the `inputs`, and their true labels, the `targets`. The **loss** is one number that says how wrong
# the network is on them. The **gradients** say in which direction each weight should move to make
# the loss smaller. The **optimiser** is the object that moves the weights.
#
# | | What happens | In torch |
# |:--|:--|:--|
# | 1 | Clear the gradients of the last step | `optimiser.zero_grad()` |
# | 2 | Compute the scores for the batch | `scores = network(inputs)` |
# | 3 | Compute the loss | `loss = cross_entropy(scores, targets)` |
# | 4 | Compute the gradients | `loss.backward()` |
# | 5 | Move the weights a little | `optimiser.step()` |
#
# ### Exercise 4: one training step
#
# Write those five steps. Then return the loss as a plain number, which is `loss.item()`. Help:
# `lab.hint("training_step")`.

# %% exercise="training_step"
from torch.nn.functional import cross_entropy


def training_step(network, optimiser, inputs, targets):
    """Improve the network on one batch, and return the loss."""
    ### BEGIN SOLUTION
    optimiser.zero_grad()
    scores = network(inputs)
    loss = cross_entropy(scores, targets)
    loss.backward()
    optimiser.step()
    return loss.item()
    ### END SOLUTION


# %%
lab.check("training_step", training_step)

# %%
lab.guess("winner", ...)

# %% [markdown]
# The loop below runs your step 400 times, each time on 64 random training windows. torch needs the
# labels as numbers, so we number the activities first.

# %%
activities, numbers = np.unique(y, return_inverse=True)
inputs, targets = torch.tensor(X[~is_test]).float(), torch.tensor(numbers[~is_test])

torch.set_num_threads(1)  # more threads only slow down a network this small
torch.manual_seed(0)
network = new_network(len(activities))
optimiser = torch.optim.Adam(network.parameters(), lr=0.002)  # lr is the size of a step

losses = []
for batch in torch.randint(len(inputs), (400, 64)):
    losses.append(lab.run("training_step", network, optimiser, inputs[batch], targets[batch]))

px.line(y=losses, labels={"x": "Step", "y": "Loss"}, title="The loss falls as the network learns")

# %% [markdown]
# **In the figure.** The loss falls quickly at first, and then slowly. The line is rough because
# each step sees another batch.
#
# Now test the network on the same people as your classifier. Its answer for a window is the
# activity with the highest score.
#
# The later labs use `harlab.CNNClassifier`, so we add that too. It is a network of the same shape,
# with two differences. It trains on a random half of each window, which is faster. And its settings
# were chosen by trying them on `uci_har` and `watch`, so its scores on these two data sets are a
# little optimistic. `harlab.evaluate` trains it on the rows that we name, and remembers the
# result on disk.

# %%
network.eval()  # switch from training to predicting
with torch.no_grad():  # predicting needs no gradients
    best = network(torch.tensor(X[is_test]).float()).argmax(dim=1).numpy()

# harlab takes your arrays in one object, and a split as two lists of row numbers
my_windows = harlab.Windows(X, y, {"subject": person}, data.channels[:6], data.rate)
my_split = (np.flatnonzero(~is_test), np.flatnonzero(is_test))
ready_made = harlab.evaluate(harlab.CNNClassifier(random_state=0), my_windows, [my_split])

accuracies = {
    "nearest neighbours": accuracy,
    "network": np.mean(activities[best] == y[is_test]),
    "harlab's CNN": ready_made.runs().accuracy[0],  # runs() has one row per split
}
lab.reveal("winner", max(["nearest neighbours", "network"], key=accuracies.get))
pd.Series(accuracies, name="accuracy on the test people").round(3).to_frame()

# %% [markdown]
# The networks are more accurate than the nearest neighbours. But your classifier trains in a
# fraction of a second, so you can try an idea and see the result at once. In the next labs you will
# make each finding with it first. Then the CNN shows whether the finding holds for a network too.

# %% tags=["claims"]
early, middle, late = (np.mean(losses[step : step + 20]) for step in (0, 190, 380))
assert late < early / 3 and early - middle > 3 * abs(middle - late)
assert min(accuracies["network"], accuracies["harlab's CNN"]) > accuracy

# %% [markdown]
# ## 6. In your own words (5 minutes)

# %% [markdown] written="explain_normalising"
# **Explain.** A colleague scales the whole data set first, and splits it afterwards, "because it is
# only a mean". In two or three sentences: what is wrong, and what should they do?

# %% [markdown] rubric="explain_normalising"
# Half the points each:
#
# - The test windows then help to choose the scaling. That cannot happen with future users, so the
#   score no longer measures the real use.
# - Split first, and learn the scaling from the training windows only. A pipeline with the scaler
#   inside does this.

# %% [markdown]
# ## Quiz

# %%
lab.quiz()

# %% [markdown]
# ## The rule
#
# **Test a model with only the information that it will have in use.** For most products this means:
# learn everything from the training set, even a mean. (Some products do adapt to their new user.
# Their test has to imitate that, which is the subject of lab 08.) And always keep track of the
# person that each window came from.
#
# **Read more:** scikit-learn's page on
# [common pitfalls](https://scikit-learn.org/stable/common_pitfalls.html). The `uci_har` data is
# described in Anguita et al., "A Public Domain Dataset for Human Activity Recognition Using
# Smartphones" (ESANN 2013).
#
# **Next:** [Lab 02, Random against subject splits](02_random_against_subject_splits.ipynb).

# %% [markdown] tags=["standalone"]
# ## The same without harlab
#
# Paste this cell into your own project, and replace the lines that load the recordings. Here they
# load `watch` from the package seglearn, so the numbers can differ from those above.


# %% tags=["standalone"]
def train_and_test():
    import numpy as np
    from numpy.lib.stride_tricks import sliding_window_view
    from seglearn.datasets import load_watch
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    watch = load_watch()  # recordings of shape (time, channels), with an activity and a person each
    pieces = [sliding_window_view(signal, 128, axis=0)[::64] for signal in watch["X"]]
    counts = [len(piece) for piece in pieces]
    X = np.concatenate(pieces)
    y, person = np.repeat(watch["y"], counts), np.repeat(watch["subject"], counts)

    features = np.hstack([X.mean(axis=2), X.std(axis=2)])
    is_test = np.isin(person, np.unique(person)[::3])
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(n_neighbors=5))
    model.fit(features[~is_test], y[~is_test])
    print(f"Accuracy on new people: {model.score(features[is_test], y[is_test]):.1%}")


train_and_test()
