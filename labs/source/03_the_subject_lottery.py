# %% [markdown]
# # Lab 03: The subject lottery
#
# You tested on new people, and the average accuracy is good. But no customer gets the average.
# **How good is your model for the unluckiest of them?**
#
# **You will** measure the accuracy for each person, see how much a published number depends on who
# was tested, and compare two models fairly.
#
# **Time:** 60 minutes. **Prerequisites:** `groupby` in pandas, and these words from lab 02. A
# *subject* is a person. A *fold* is the part of the data that is tested in one round of
# cross-validation. A *point* is one percentage point of accuracy.

# %%
import numpy as np
import pandas as pd
import plotly.express as px

import harlab
from harlab import views

px.defaults.template = "simple_white"  # and colours that colour-blind readers can tell apart:
px.defaults.color_discrete_sequence = ["#07b", "#e90", "#097", "#c7a", "#5be", "#d50", "#000"]

lab = harlab.Lab("03", edition=2)
data = lab.data()
X, y, person = data.X[:, :6], data.y, data.meta.subject.to_numpy()

# %% [markdown]
# ## 1. People differ (3 minutes)
#
# People differ in their bodies, in their habits, and in how they wear a device. In lab 00 you saw
# that the mean acceleration shows how a device is tilted. Here is that mean for one activity.

# %%
activity = "standing" if "standing" in y else y[0]  # you can try any of np.unique(y)
views.people(data, activity)

# %% [markdown]
# **In the figure.** Each number shows the average of one person. Everybody does the same activity,
# but each person lies in another place. So a new person can give inputs that no training person
# gave.
#
# The name for this is **covariate shift**: the inputs change, while the right label for any given
# input stays the same. Sometimes the same input even has different labels for different people. One
# person's "sitting" may look exactly like another person's "standing". Then no model can be right
# for both.
#
# ## 2. One accuracy per person (25 minutes)
#
# In lab 02, each fold held several people. Now we give every person a fold of their own. We train
# on all the other people, and test on this one. That is called **leave one subject out**. It needs
# one model per person.
#
# ![Four people and four folds. In each fold, one person is tested and the other three are used for
# training. Each fold gives the score of one person.](../diagrams/leave-one-out.svg)
#
# We use the features and the nearest-neighbours model of lab 01 again.

# %%
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

features = np.hstack([X.mean(axis=2), X.std(axis=2)])


def new_model(neighbours=5):
    return make_pipeline(StandardScaler(), KNeighborsClassifier(neighbours))


# %% [markdown]
# ### Exercise 1: predict each person with a model that never saw them
#
# In scikit-learn these folds are `LeaveOneGroupOut()`. This time we want the predictions
# themselves, and not only the scores. `cross_val_predict` takes the same arguments as
# `cross_val_score` in lab 02: the model, the features, the labels, `cv=` and `groups=`. It returns
# one prediction per window, from the fold in which that window was tested.
#
# For help, run `lab.hint("predict_each_person")` in a new cell, and later
# `lab.solution("predict_each_person")`.

# %% exercise="predict_each_person"
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict


def predict_each_person(model, features, y, person):
    """Return one predicted activity per window, in the same order as `y`."""
    ### BEGIN SOLUTION
    return cross_val_predict(model, features, y, cv=LeaveOneGroupOut(), groups=person)
    ### END SOLUTION


# %%
lab.check("predict_each_person", predict_each_person)

# %%
predicted = lab.run("predict_each_person", new_model(), features, y, person)
print(f"Accuracy over all windows: {np.mean(predicted == y):.1%}")

# %% [markdown]
# That number is the **pooled accuracy**: it puts the windows of all people into one pool. It is the
# number that most papers report. Now we look inside the pool.
#
# ### Exercise 2: group the predictions by person
#
# Make a table with one row per person. The index is the person's id. The column `accuracy` is the
# share of their windows that are right, and the column `n` is their number of windows.
#
# A pandas Series can be grouped by any array of the same length, as in `series.groupby(person)`.
# The mean of True and False values is the share that is True. Help:
# `lab.hint("accuracy_per_person")`.


# %% exercise="accuracy_per_person"
def accuracy_per_person(y, predicted, person):
    """Return a DataFrame with the columns "accuracy" (from 0 to 1) and "n"."""
    ### BEGIN SOLUTION
    right = pd.Series(predicted == y).groupby(person)
    return pd.DataFrame({"accuracy": right.mean(), "n": right.size()})
    ### END SOLUTION


# %%
lab.check("accuracy_per_person", accuracy_per_person)

# %%
lab.guess("worst", ...)

# %%
table = lab.run("accuracy_per_person", y, predicted, person)
lab.reveal("worst", 100 * table.accuracy.min())
table.sort_values("accuracy").head(3).round(3)

# %% [markdown]
# Those are the three people for whom the model works worst. To see everybody, draw a **histogram**.
# It divides the x axis into ranges, and shows how many people fall into each range.
#
# ### Exercise 3: draw the histogram
#
# `px.histogram(x=values, nbins=15)` makes a figure. Its method
# `update_layout(xaxis_title="...", yaxis_title="...")` names the axes. Use the word "accuracy" for
# the x axis and the word "people" for the y axis, and return the figure. Help:
# `lab.hint("plot_histogram")`.

# %% exercise="plot_histogram"
import plotly.express as px


def plot_histogram(accuracies):
    """Return a plotly figure. `accuracies` is a Series with one accuracy per person."""
    ### BEGIN SOLUTION
    figure = px.histogram(x=accuracies, nbins=15)
    figure.update_layout(xaxis_title="Accuracy (0 to 1)", yaxis_title="Number of people")
    return figure
    ### END SOLUTION


# %%
lab.check("plot_histogram", plot_histogram)

# %%
histogram = lab.run("plot_histogram", table.accuracy)
histogram.update_layout(title="One method, and a different accuracy for each person", bargap=0.05)

# %% [markdown]
# **In the figure.** The bars spread over a wide range. The average is about 80%, but the best
# person gets more than 85%, and the worst gets about 69%. For that person, nearly one answer in
# three is wrong. The pooled accuracy gave no sign of this.

# %% tags=["claims"]
assert 0.77 < table.accuracy.mean() < 0.83 and table.accuracy.max() > 0.85
assert 0.68 < table.accuracy.min() < 0.7

# %% [markdown]
# ## 3. Play the lottery (8 minutes)
#
# Most papers do not test everybody. They choose a few test people at random, and report their
# pooled accuracy. Which number they get is then a lottery. The explorer below plays that lottery
# with your table. Each person's accuracy stays fixed. Only the choice of people changes.
#
# 1. Press **Draw again** a few times, and watch the reported accuracy.
# 2. Press **Luckiest**. What could you claim if you chose the people by hand?
# 3. Move the slider to 2 test people, and then to 5. What happens to the range of the results?

# %%
views.lottery_explorer(table)

# %% [markdown]
# **In the figure.** On the left is one bar per person, with the chosen people marked. On the right
# are the accuracies that random choices of people give. With more test people, their range gets
# narrower.

# %%
lab.guess("chance", ...)

# %% [markdown]
# We play the lottery 1,000 times for each of two teams, and count.

# %%
rng = np.random.default_rng(0)
n_test = round(0.3 * len(table))

chosen = [table.sample(n_test, random_state=rng) for _ in range(2000)]
reported = np.array([100 * np.average(rows.accuracy, weights=rows.n) for rows in chosen])
chance = np.mean(np.abs(reported[:1000] - reported[1000:]) >= 1)
lab.reveal("chance", 100 * chance)

# %% [markdown]
# Most of the time, one team "wins" by a point or more, although both use the same method. So when
# two papers tested on different people, a difference of one point tells you nothing.

# %% tags=["claims"]
assert chance > 0.6

# %% [markdown]
# ## 4. Compare two models fairly (12 minutes)
#
# To take the lottery away, test both models on the **same** people, and subtract their accuracies
# person by person. A hard person is hard for both models, so most of the luck cancels. This is a
# **paired comparison**.
#
# ### Exercise 4: the difference for each person
#
# Test both models with leave one subject out. For each person, return the accuracy of `first` minus
# the accuracy of `second`. Your functions from exercises 1 and 2 do most of the work. Help:
# `lab.hint("compare_models")`.


# %% exercise="compare_models"
def compare_models(first, second, features, y, person):
    """Return a Series with one difference per person, and the people's ids as its index."""
    ### BEGIN SOLUTION
    accuracies = []
    for model in (first, second):
        predicted = predict_each_person(model, features, y, person)
        accuracies.append(accuracy_per_person(y, predicted, person)["accuracy"])
    return accuracies[0] - accuracies[1]
    ### END SOLUTION


# %%
lab.check("compare_models", compare_models)

# %% [markdown]
# Are 50 neighbours better than 5?

# %%
gain = 100 * lab.run("compare_models", new_model(50), new_model(5), features, y, person)
px.bar(
    x=gain.sort_values().index.astype(str),
    y=gain.sort_values(),
    labels={"x": "Person", "y": "Gain from 50 neighbours (points)"},
    title="50 neighbours help some people and hurt others",
).update_xaxes(type="category")

# %% [markdown]
# **In the figure.** Each bar is one person. Bars above zero are people for whom 50 neighbours are
# better. There are bars on both sides, and the mean is a little above zero.
#
# Would the mean also be above zero with other people? A **95% confidence interval** answers that.
# It is a range of values for the true mean that agree with your data. It gets narrower with more
# *people*. More windows from the same people hardly help, so we compute it from one number per
# person. SciPy's `ttest_1samp` has the usual formula.

# %%
from scipy.stats import ttest_1samp

low, high = ttest_1samp(gain, 0).confidence_interval(0.95)
print(f"Mean difference: {gain.mean():+.1f} points, from {len(gain)} people")
print(f"95% confidence interval: {low:+.1f} to {high:+.1f} points")

# %% [markdown]
# The interval contains zero. So these people do not show that 50 neighbours are better. They also
# do not show that the two models are equal. The honest report is the interval itself. (It is only
# approximate. The models of different folds share most of their training data. And with ten people
# or fewer, this formula is often too narrow, because you may have missed the rare person who is
# very different.)

# %% tags=["claims"]
assert low < 0 < gain.mean() < 2 and gain.min() < -1 and gain.max() > 1

# %% [markdown]
# ## 5. Does a better model end the lottery? (6 minutes)
#
# We give the same folds to the CNN of lab 01, and its predictions to your `accuracy_per_person`.
# This trains one network per person, which can take a minute or two.

# %%
from sklearn.model_selection import LeaveOneGroupOut

folds = list(LeaveOneGroupOut().split(features, y, groups=person))
result = harlab.evaluate(harlab.CNNClassifier(random_state=0), data, folds)

# %%
rows = result.predictions  # one row per window, with its true and its predicted activity
cnn_table = lab.run(
    "accuracy_per_person", rows.y_true.to_numpy(), rows.y_pred.to_numpy(), rows.subject.to_numpy()
)

both = pd.DataFrame({"nearest neighbours": table.accuracy, "CNN": cnn_table.accuracy})
(100 * both.agg(["mean", "min", "max"])).round(1)

# %% [markdown]
# The CNN has a much higher mean. But look at the row `min`. Its worst person gets about 70%, which
# is hardly more than with your simple model. A better model moved the average, and did not end the
# lottery.
#
# What goes wrong for these people? Click the three lowest bars below, one after the other.

# %%
views.subject_explorer(result, data)

# %% [markdown]
# **In the figure.** The bars are the CNN's accuracy for each person. The grid is the confusion
# matrix of the person that you clicked. A hard person is usually not hard in everything. Most of
# their errors come from one or two activities.
#
# **Who pays?** The people at the low end are not noise that you may remove. They are customers. In
# a real product they may be the old, the injured, or anybody who moves unlike the training people.
# Those are often the people who need a health device most. An average hides them, so report the
# worst person too.

# %% tags=["claims"]
over_simple = both.CNN.agg(["mean", "min"]) - table.accuracy.agg(["mean", "min"])
assert over_simple["mean"] > 0.07 and over_simple["min"] < 0.05 and 0.65 < both.CNN.min() < 0.75
errors = rows[(rows.y_true != rows.y_pred) & rows.subject.isin(both.CNN.nsmallest(3).index)]
for _, own in errors.groupby("subject"):
    assert own.y_true.value_counts(normalize=True).head(2).sum() > 0.5

# %% [markdown]
# ## 6. Your turn (6 minutes)
#
# Play the lottery once for real. Choose your own seed, and report the pooled accuracy of the people
# that it picks.

# %%
my_draw = 0  # change this seed to a whole number of your own, such as 1407
mine = table.sample(n_test, random_state=my_draw)
lab.report(100 * np.average(mine.accuracy, weights=mine.n), data)

# %% [markdown] written="explain_your_claim"
# **Explain.** Write two sentences about accuracy for the product page of your nearest-neighbours
# model. Use your own results. Then say why the number just above is not enough.

# %% [markdown] rubric="explain_your_claim"
# Half the points each:
#
# - The claim gives the mean over new people, the number of people, and the accuracy of the worst
#   person.
# - The number from one random choice depends on who was tested. And an average hides the people for
#   whom the model fails.

# %% [markdown]
# ## Quiz

# %%
lab.quiz()

# %% [markdown]
# ## The rule
#
# **Your sample size is the number of people, not the number of windows.** Report the worst person
# beside the mean. Compare two models on the same people, person by person.
#
# **Read more:** Koh et al.,
# ["WILDS: A Benchmark of in-the-Wild Distribution Shifts"](https://arxiv.org/abs/2012.07421)
# (2021), which finds the same problem for hospitals, cameras and countries.
#
# **Next:** [Lab 04, Cross-device failure](04_cross_device_failure.ipynb).

# %% [markdown] tags=["standalone"]
# ## The same without harlab
#
# Paste this cell into your own project, and replace the lines that load the recordings. Here they
# load `watch` from the package seglearn, so the numbers can differ from those above.


# %% tags=["standalone"]
def report_per_person():
    import numpy as np
    import pandas as pd
    from numpy.lib.stride_tricks import sliding_window_view
    from scipy.stats import ttest_rel
    from seglearn.datasets import load_watch
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    watch = load_watch()  # recordings of shape (time, channels), with an activity and a person each
    pieces = [sliding_window_view(signal, 128, axis=0)[::64] for signal in watch["X"]]
    counts = [len(piece) for piece in pieces]
    X = np.concatenate(pieces)
    y, person = np.repeat(watch["y"], counts), np.repeat(watch["subject"], counts)

    features = np.hstack([X.mean(axis=2), X.std(axis=2)])
    accuracy = {}
    for k in (5, 50):
        model = make_pipeline(StandardScaler(), KNeighborsClassifier(n_neighbors=k))
        answers = cross_val_predict(model, features, y, cv=LeaveOneGroupOut(), groups=person)
        accuracy[k] = pd.Series(answers == y).groupby(person).mean()
        print(f"{k} neighbours: mean {accuracy[k].mean():.1%}, worst {accuracy[k].min():.1%}")
    low, high = ttest_rel(accuracy[50], accuracy[5]).confidence_interval(0.95)
    print(f"50 minus 5 neighbours, 95% confidence interval: {low:+.1%} to {high:+.1%}")


report_per_person()
