"""`Lab`: the notebook's companion."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from platform import python_version
from textwrap import dedent
from types import EllipsisType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

import harlab.data
from harlab._resources import cores, free_memory
from harlab._validate import listing
from harlab.course import _after_cell
from harlab.course._choices import StoredChoices
from harlab.course._credits import CREDITS
from harlab.course._display import Page, Prose, note
from harlab.course._exercise import (
    Answer,
    Asserted,
    Exercise,
    Function,
    Measured,
    Personal,
    Verdict,
)
from harlab.course._html import Tone, box
from harlab.course._judging import RECORDED, Judge, form_only
from harlab.course._lesson import all_lessons, find_lesson
from harlab.course._progress import PAGE, write_page
from harlab.course._saved import DONE, Saved, fingerprints, own_notebook
from harlab.course._source import cell_texts, solutions, student_file
from harlab.data import Windows, find, load

if TYPE_CHECKING:
    from harlab.course._reports import Report

T = TypeVar("T")
_SAVE = "Press Ctrl+S (Cmd+S on a Mac), then choose File > Download."
_BINDER = (
    f"This session ends after ten idle minutes, and takes your work with it. {_SAVE} Do that "
    "after each exercise. To go on another day, drag the file back into the list on the left."
)
_SIX = "six channels: three of acceleration, then three of rotation"
#: What a lab's own code needs from the data, beyond several people and several activities.
_NEEDS = {
    "01": f"{_SIX}, and whole recordings as `harlab.read_csv` cuts them",
    "04": f"{_SIX}, and a `device` or `position` column with at least two values",
    "07": "you to rewrite the cell that forms its groups of windows",
    "08": _SIX,
}


@dataclass(frozen=True, repr=False)
class _Checked(Verdict):
    """A verdict whose saved output tells which version of the student's cell it is about."""

    code: str = ""

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, object], dict[str, object]]:
        return {}, {"harlab": {"code": self.code}}


class Lab:
    """Gives a lab its data, takes guesses, checks exercises, and has hints, solutions and a quiz.

    Parameters
    ----------
    id : str
        The lab's number, such as ``"02"``.
    marks : bool, default=False
        True in a notebook released for marks. The lab then shows no solution, and does not say
        whether a number or a letter is right.
    edition : int, default=1
        The edition that the notebook was written for. Notebooks of the first do not name theirs.
    replaced : list of str, optional
        Tasks that an instructor has replaced. The lab's own hints and solutions do not fit them.

    Examples
    --------
    A notebook shows each message as a coloured box. Anywhere else, it is printed as text.

    >>> lab = Lab("02", edition=2)
    >>> lab
    <Lab 02: Random against subject splits>
    >>> lab.check("split_for_the_clinic", "a")
    Not yet. Then test windows overlap training windows, which never happens in use.
    >>> lab.check("split_for_the_clinic", "b")
    Correct.
    """

    def __init__(
        self, id: str, *, marks: bool = False, edition: int = 1, replaced: Iterable[str] = ()
    ) -> None:
        self._lesson = find_lesson(id, edition)
        self._replaced = set(replaced)
        self._marks = marks
        self._judge = Judge(self._lesson, sys._getframe(1).f_globals)
        #: For each exercise that was checked, how to judge an answer in the same way again.
        self._checks: dict[str, Function] = {}
        self._runners: dict[str, tuple[tuple[int, Any], Function, list[str]]] = {}
        self._guesses: dict[str, float | str] = {}
        self._locks: dict[str, Callable[[], None]] = {}
        self._hints_shown = Counter[str]()
        _limit_threads()
        self._in_notebook = _after_cell.watch(list(self._judge.exercises))
        self._stored = StoredChoices(self._lesson, marks, self._saved())
        if self._in_notebook:
            _keep_figures_small()
        _warn_on_binder()

    def __repr__(self) -> str:
        return f"<Lab {self._lesson.id}: {self._lesson.title}>"

    def data(self, name: str | Windows | None = None) -> Windows:
        """Give the windows that the lab runs on, and show where they come from.

        Parameters
        ----------
        name : str or Windows, optional
            A data set of the catalogue, or your own windows. By default, the data set that the
            lab was written for. If a data set is not on disk, the lab runs on ``watch``.

        Returns
        -------
        Windows
            The data set's windows, or your own as you gave them.

        Examples
        --------
        >>> mine = Windows(np.zeros((2, 1, 8)), ["sit", "walk"], {"subject": [1, 2]}, ["acc_x"], 50)
        >>> data = Lab("02", edition=2).data(mine)
        Your own data. 2 windows at 50 Hz. Subjects: 2. Activities: sit, walk.
        The lab's text was written for other data. Where they differ, trust your results.
        """
        if isinstance(name, Windows):
            about = (
                f"{len(name):,} windows at {name.rate:g} Hz. Subjects: "
                f"{name.meta['subject'].nunique()}. Activities: {listing(np.unique(name.y))}.\n"
                "The lab's text was written for other data. Where they differ, trust your results."
            )
            if self._lesson.id in _NEEDS:
                about += f" This lab needs {_NEEDS[self._lesson.id]}."
            display(note("Your own data.", about))
            return name
        if not isinstance(name, str | None):
            raise TypeError(
                f"lab.data takes the name of a data set or harlab.Windows, not "
                f"{type(name).__name__}. Read files with harlab.read_csv(path), or wrap arrays "
                "with harlab.Windows(X, y, meta, channels, rate)."
            )
        name = name or self._lesson.headline or "watch"
        if not harlab.data.on_disk(name):
            why = f"`{name}` is not on this machine yet. The lab works on either, and its text "
            why += "follows the data in use."
            _offer_download(name, "Running on the built-in `watch` data.", why)
            name = "watch"
        entry = find(name)
        display(note(f"Data: `{name}`.", f"{entry.about}. From {entry.cite}."))
        return load(name)

    def recordings(self, data: Windows) -> pd.DataFrame:
        """Join windows into the unbroken recordings that they were cut from.

        Parameters
        ----------
        data : Windows
            All the windows of each recording, as `harlab.load` or `harlab.read_csv` gives them.

        Returns
        -------
        DataFrame
            One row per recording, with the columns ``person``, ``activity`` and ``signal``. A
            signal has the shape (channels, time).

        Examples
        --------
        >>> recordings = Lab("01", edition=2).recordings(load("watch"))
        >>> recordings.signal[0].shape
        (6, 1280)
        """
        rows = []
        for _, part in data.meta.groupby(["recording", data.y], sort=False):
            starts = part["start"] - part["start"].min()
            signal = np.full((data.X.shape[1], starts.max() + data.X.shape[2]), np.nan, np.float32)
            for start, window in zip(starts, data.X[part.index], strict=True):
                signal[:, start : start + window.shape[1]] = window
            if np.isnan(signal).any():
                raise ValueError("Some windows are missing, so the recordings cannot be rebuilt.")
            rows.append((part["subject"].iloc[0], data.y[part.index[0]], signal))
        return pd.DataFrame(rows, columns=["person", "activity", "signal"])

    def handwriting(self, draw: int) -> pd.DataFrame:
        """Give the wrap-up's table of handwritten digits.

        Parameters
        ----------
        draw : int
            The seed. Each whole number gives another table, and so other answers.

        Returns
        -------
        DataFrame
            One row per image: 16 amounts of ink, and then ``digit``, ``writer``, ``scan``,
            ``is_copy`` and ``in_test``. Each scan is there twice, once as a noisy copy.

        Examples
        --------
        >>> table = Lab("05b", edition=2).handwriting(0)
        >>> len(table), table.scan.nunique(), table.writer.nunique()
        (3200, 1600, 14)
        """
        from harlab.course._handwriting import handwriting

        return handwriting(draw)

    def has(self, *names: str) -> bool:
        """Say whether data sets are on disk. For each that is not, show a button to download it.

        Parameters
        ----------
        *names : str
            Data sets of the catalogue.

        Returns
        -------
        bool
            True if all of them are on disk.

        Examples
        --------
        >>> Lab("04", edition=2).has("watch")
        True
        """
        absent = [name for name in names if not harlab.data.on_disk(name)]
        for name in absent:
            how = f"Press the button, or run `harlab data get {name}` in a terminal."
            _offer_download(name, f"`{name}` is not on this machine.", how)
        return not absent

    def guess(self, id: str, value: float | str | EllipsisType | None = None) -> None:
        """Take a prediction, which `reveal` later shows beside the result.

        Parameters
        ----------
        id : str
            The question's name in this lab.
        value : number or str, optional
            Your guess. Without it, a slider or a list of options takes the guess, and keeps it.

        Examples
        --------
        >>> lab = Lab("02", edition=2)
        >>> lab.guess("cause", "shared people")
        Predict. Which of the two leaks explains more of the gap? Your guess: shared people.
        >>> lab.guess("cause", "luck")
        Traceback (most recent call last):
        ValueError: This guess must be "shared samples" or "shared people".
        """
        guess = self._find("guess", self._lesson.guesses, id)
        self._guesses.pop(id, None)
        if value is None:
            from harlab.course._prompts import ask_guess

            if guess.accepts(earlier := self._stored.choices.get(f"guess {id}")):
                self._guesses[id] = earlier
            record = partial(self._keep_guess, id)
            self._locks[id] = ask_guess(id, guess, self._guesses.get(id), record)
        elif value is ...:
            how = f"Replace the dots with {guess.form}, and run this cell again."
            display(note("No guess yet.", how))
        elif guess.accepts(value):
            self._guesses[id] = value
            text = f"{guess.question} Your guess: {guess.in_words(value)}."
            if guess.unit == "%" and not isinstance(value, str) and 0 < value < 1:
                text += f" If you mean {100 * value:g}%, write {100 * value:g}."
            display(note("Predict.", text))
        else:
            raise ValueError(f"This guess must be {guess.form.replace('`', '')}.")

    def _keep_guess(self, id: str, value: float | str) -> None:
        self._guesses[id] = value
        self._stored.keep(f"guess {id}", value)

    def reveal(self, id: str, result: float | str) -> None:
        """Show a result beside your guess. A slider for that guess is then locked.

        Parameters
        ----------
        id : str
            The question's name in this lab, as in `guess`.
        result : float or str
            What was measured, in the unit of the question.

        Examples
        --------
        >>> lab = Lab("02", edition=2)
        >>> lab.guess("gap", 5)
        Predict. How many points of accuracy will the model lose ...? Your guess: 5 points.
        >>> lab.reveal("gap", 15.94)
        Result: 15.9 points. You guessed: 5 points.
        """
        guess = self._find("guess", self._lesson.guesses, id)
        if id in self._locks:
            self._locks[id]()
        if not guess.options:  # three digits, and at most two of them after the point
            number = float(result)
            result = float(f"{number:.3g}") if abs(number) >= 1 else round(number, 2)
        yours = "You made no guess."
        if id in self._guesses:
            yours = f"You guessed: {guess.in_words(self._guesses[id])}."
        display(note(f"Result: {guess.in_words(result)}.", yours))

    def say(self, markdown: str) -> None:
        """Show text whose numbers were computed just now, so that it fits the data in use.

        Parameters
        ----------
        markdown : str
            The text. Indentation that all its lines share is removed.

        Examples
        --------
        >>> Lab("02", edition=2).say(f"The gap is **{96 - 88}** points.")
        The gap is **8** points.
        """
        display(Prose(dedent(markdown)))

    def check(
        self,
        id: str,
        answer: object,
        test: Function | None = None,
        *,
        seed: int = 0,
        private: bool = False,
    ) -> Verdict:
        """Judge your answer to an exercise.

        Parameters
        ----------
        id : str
            The exercise's name.
        answer : function or value
            Give a function by its name, without brackets. It is tried on small generated data.
        test : function, optional
            An instructor's own exercise brings its ``test(answer, rng)``.
        seed : int, default=0
            Chooses the inputs that a function is tried on.
        private : bool, default=False
            The grader has further tests, so a good answer is only "recorded".

        Returns
        -------
        Verdict
            It is true if the answer is correct, and says why if it is not.

        Examples
        --------
        >>> Lab("02", edition=2).check("split_for_the_clinic", "b")
        Correct.
        """
        exercise: Exercise | Personal = self._lesson.personal
        if id != self._lesson.personal.id:
            exercise = Asserted(id=id, tests=[test]) if test else self._exercise(id)
        if test:
            self._replaced.add(id)
        self._checks[id] = partial(self._shown_verdict, exercise, seed, private)
        verdict = self._checks[id](answer)
        shell: Any = get_ipython()
        if shell and (versions := fingerprints(id, shell.history_manager.input_hist_raw)):
            return _Checked(verdict.status, verdict.message, verdict.parts, versions[-1])
        return verdict

    def _shown_verdict(
        self, exercise: Exercise | Personal, seed: int, private: bool, answer: object
    ) -> Verdict:
        """The judge's verdict, without what a student must not know before handing in."""
        verdict = self._judge.check(exercise, answer, seed)
        if (
            self._marks
            and isinstance(exercise, Answer | Measured)
            and verdict.status != "not attempted"
        ):
            return form_only(exercise, answer)
        if verdict and private:
            return Verdict("recorded", "It passes this check. The grader has further tests.")
        return RECORDED if verdict and self._marks and not callable(answer) else verdict

    def run(self, id: str, /, *arguments: Any, **options: Any) -> Any:
        """Call your function if it is correct, and the course's reference answer until then.

        So an exercise that you skip never stops the lab. A note under the cell says which ran.

        Parameters
        ----------
        id : str
            The exercise's name, which is also the name of your function.
        *arguments, **options
            They are passed on to the function.

        Returns
        -------
        object
            What the function returns.

        Examples
        --------
        Here `window_features` is not written yet. The mean of 1 and 3 is 2, and their standard
        deviation is 1.

        >>> Lab("01", edition=2).run("window_features", np.array([[[1.0, 3.0]]]))
        From the reference answer. This cell's result depends on the course's own
        `window_features`. When your answer is correct, run the cells again from that exercise down.
        array([[2., 1.]])
        """
        if not self._exercise(id).is_function:
            raise ValueError(f"{id} is not a function, so there is nothing to run.")
        # A loop may call this thousands of times, so an answer is judged only once per cell.
        now = getattr(get_ipython(), "execution_count", 0), self._judge.current(id)
        then = self._runners[id][0] if id in self._runners else (None, None)
        if then[0] != now[0] or then[1] is not now[1]:
            self._runners[id] = now, *self._judge.runner(id)
        _, function, borrowed = self._runners[id]
        output = function(*arguments, **options)
        CREDITS.ran(id, borrowed)
        if not self._in_notebook:
            CREDITS.show()
        return output

    def report(self, percent: float, data: Windows) -> None:
        """Show the one number that you report from this lab.

        An instructor sees the numbers of the whole class together, and gives no marks for them.

        Parameters
        ----------
        percent : float
            The number, from 0 to 100.
        data : Windows
            The data that it was measured on.

        Examples
        --------
        >>> Lab("02", edition=2).report(87.34, load("watch"))
        Your score on watch: 87.3%. Accuracy on your own choice of new people. Compare
        it with a neighbour's.
        """
        line = f"Your score on {data.name}: {percent:.1f}%."  # the grader reads this
        html = box(line, f"{self._lesson.reported}. Compare it with a neighbour's.")
        if 0 < percent <= 1:
            html += box("Is that a share?", "This takes a percentage: multiply by 100.", "warn")
        display(Page(html))

    def invented_reports(self) -> tuple["Report", "Report", "Report"]:
        """Give the three invented reports that you review in lab 06. Each has one fault.

        Returns
        -------
        tuple of three reports
            Each has an ``abstract``, its ``data`` and its ``split``. The last two also have a
            ``folder``, which `harlab.verify` can check.

        Examples
        --------
        >>> first, second, third = Lab("06").invented_reports()
        >>> first
        Report A (invented for this lab). Our forest recognises shoulder exercises with ...
        >>> (third.folder / "card.md").exists()
        True
        """
        from harlab.course._reports import invent

        return invent()

    def hand_in(self, *ids: str) -> None:
        """Check the exercises again, list what is still open, and say how to hand in.

        Written answers are read from the notebook as it was last saved.

        Parameters
        ----------
        *ids : str
            The exercises to check. By default, the lab's own.

        Examples
        --------
        >>> lab = Lab("02", edition=2)
        >>> lab.check("split_for_the_clinic", "b")
        Correct.
        >>> lab.hand_in("subject_split", "split_for_the_clinic")
        1 of 2 exercises done.
        `subject_split`: not checked
        `split_for_the_clinic`: correct
        Written answer `explain_the_gap`: not checked, so reread it
        To hand in. Choose Kernel > Restart Kernel and Run All Cells, so that this summary is up to
        date, and reread any written answer. Press Ctrl+S (Cmd+S on a Mac), then choose File >
        Download. Hand in that file, under any name.
        """
        saved = self._saved()
        ids = ids or tuple(exercise.id for exercise in self._lesson.exercises)
        exercises = {id: self._exercise_state(id, saved) for id in ids}
        asked = cell_texts(self._lesson, "rubric")
        written = saved.written if saved else dict.fromkeys(asked, "not checked, so reread it")
        states = exercises | written

        heading = f"{sum(state in DONE for state in exercises.values())} of {len(ids)} exercises"
        lines = [f"`{id}`: {state}" for id, state in exercises.items()]
        lines += [f"Written answer `{id}`: {state}" for id, state in written.items()]
        if saved and written:
            done = sum(state in DONE for state in written.values())
            heading += f" and {done} of {len(written)} written answers"
            if done < len(written):
                lines.append(
                    f"Written answers are read from `{saved.path.name}`. If you have typed yours, "
                    "save the notebook, and run this cell again."
                )
        tone: Tone = "good" if all(state in DONE for state in states.values()) else "info"
        how = (
            "Choose Kernel > Restart Kernel and Run All Cells, so that this summary is up to "
            f"date, and reread any written answer. {_SAVE} Hand in that file, under any name."
        )
        summary = box(f"{heading} done.", "\n".join(["", *lines]), tone) + box("To hand in.", how)
        display(Page(summary + self._progress_link(saved)))
        _warn_on_binder()

    def _exercise_state(self, id: str, saved: Saved | None) -> str:
        if id in self._checks:
            return self._checks[id](self._judge.current(id)).status
        if saved and id not in self._judge.namespace:  # as on the day after
            return saved.exercises.get(id, "not checked")
        return "not checked"

    def _saved(self) -> Saved | None:
        if not self._in_notebook:
            return None
        return own_notebook(self._lesson.id, self._lesson.edition, self._marks)

    def _progress_link(self, saved: Saved | None) -> str:
        """There is none for a notebook that a program runs, such as nbgrader."""
        if saved and "JPY_SESSION_NAME" in os.environ and write_page(saved.path.parent):
            link = f'<a href="{PAGE}">Your progress in the whole course</a>'
            return f"<p>Save this notebook, and then see what comes next: {link}.</p>"
        return ""

    def hint(self, id: str) -> None:
        """Show the hints for an exercise, one more each time that you call this.

        Parameters
        ----------
        id : str
            The exercise's name.

        Examples
        --------
        >>> Lab("02", edition=2).hint("subject_split")
        Hint 1 of 3. Choose people, not windows. `np.unique(person)` lists each person once.
        Run this again for the next hint.
        """
        own = {each.id for each in self._lesson.exercises if each.hints} - self._replaced
        exists = id in (*self._judge.exercises, *self._replaced, *self._checks)
        if id not in own and (exists or self._marks):
            display(note(f"`{id}` has no hints.", f"These have: {listing(sorted(own))}."))
            return
        hints = self._exercise(id).hints
        self._hints_shown[id] += 1
        shown = hints[: self._hints_shown[id]]
        boxes = [box(f"Hint {n} of {len(hints)}.", hint) for n, hint in enumerate(shown, start=1)]
        more = "Run this again for the next hint."
        if len(shown) == len(hints):
            more = "That was the last hint."
            if not self._marks:
                more += f' `lab.solution("{id}")` shows a solution.'
        display(Page("".join([*boxes, box("", more)])))

    def solution(self, id: str) -> None:
        """Show one way to solve an exercise, or what a good written answer says.

        Parameters
        ----------
        id : str
            The name of the exercise, or of the written question.

        Examples
        --------
        >>> Lab("02", edition=2).solution("split_for_the_clinic")
        ```python
        split_for_the_clinic = "b"  # the visit will be new, and the person will not
        ```
        >>> Lab("02", edition=2, marks=True).solution("split_for_the_clinic")
        This lab counts for marks, so it shows no solutions.
        """
        if self._marks:
            display(note("This lab counts for marks,", "so it shows no solutions."))
        elif id in self._replaced:
            display(note(f"Your instructor set `{id}`,", "so the lab has no solution for it."))
        else:
            display(Prose(self._find("exercise", solutions(self._lesson), id)))

    def quiz(self, *letters: str | EllipsisType) -> None:
        """Show the lab's quiz, with feedback on each choice. Your answers are kept.

        Parameters
        ----------
        *letters : str
            Your answers in order, if you prefer typing to clicking. ``...`` skips a question.

        Examples
        --------
        >>> Lab("02", edition=2).quiz("a")
        Click your answers. Or type your letters in order, as in `lab.quiz("a", "b")`, and run the
        cell.
        1. A paper shuffles windows that do not overlap, and claims an accuracy for new users. What
        do you conclude?
        a) The claim is not tested
        b) The claim holds
        c) The true accuracy is two points lower
        Correct. The same people are on both sides, overlap or not.
        Your answer: a) The claim is not tested
        2. Why do the five shuffled folds agree so closely with each other? ...
        """
        from harlab.course._prompts import ask_question, lettered

        questions = self._lesson.quiz
        if len(letters) > len(questions):
            raise ValueError(f"This quiz has {len(questions)} questions, not {len(letters)}.")
        typed = {}
        for number, (question, letter) in enumerate(zip(questions, letters, strict=False), start=1):
            options = lettered(question)
            if letter is ...:
                continue
            if (key := str(letter).strip().lower()) not in options:
                raise ValueError(
                    f"Question {number} has no option {letter!r}. Give one of {listing(options)} "
                    "in quotes."
                )
            typed[number] = options[key]
        how = 'Or type your letters in order, as in `lab.quiz("a", "b")`, and run the cell.'
        display(note("Click your answers.", how))
        for number, question in enumerate(questions, start=1):
            earlier = typed.get(number, self._stored.choices.get(f"quiz {number}"))
            ask_question(number, question, earlier, partial(self._stored.keep, f"quiz {number}"))

    def environment(self) -> None:
        """Load each library that the labs need, and say what is wrong if one does not load.

        This takes a few seconds, because it loads torch.

        Examples
        --------
        The versions and the numbers are those of your machine.

        >>> Lab("00", edition=2).environment()
        Everything loads. Python 3..., numpy ..., pandas ..., sklearn ..., torch ..., plotly ...,
        ipywidgets ... Cores to use: ... Free memory: ... GB.
        """
        found, broken = [f"Python {python_version()}"], []
        for name in ("numpy", "pandas", "sklearn", "torch", "plotly", "ipywidgets"):
            try:
                found.append(f"{name} {import_module(name).__version__}")
            except (ImportError, OSError) as error:
                broken.append(f"{name} does not load ({error}).")
        machine = f"Cores to use: {cores()}. Free memory: {free_memory() / 1e9:.1f} GB."
        if broken:
            remedy = "Delete the `.venv` folder and run `python run.py` again, or reinstall harlab."
            display(note("Something is missing.", " ".join([*broken, remedy]), "warn"))
        else:
            display(note("Everything loads.", f"{', '.join(found)}. {machine}", "good"))

    def course_map(self) -> None:
        """Show a table of the labs, with links to their notebooks.

        Examples
        --------
        >>> Lab("00", edition=2).course_map()
        | Lab | Question | Minutes | Data |
        |:--|:--|--:|:--|
        | [00 Start here](00_start_here.ipynb) | ... | 15 | `watch` |
        | [01 Meet the data](01_meet_the_data.ipynb) | ...
        """
        rows = [
            f"| [{each.id} {each.title}]({student_file(each).name}) | {each.question} "
            f"| {each.minutes} | `{each.headline or 'digits'}` |"
            for each in all_lessons().values()
        ]
        self.say("\n".join(["| Lab | Question | Minutes | Data |", "|:--|:--|--:|:--|", *rows]))
        if link := self._progress_link(self._saved()):
            display(Page(link))

    def _exercise(self, id: str) -> Exercise:
        return self._find("exercise", self._judge.exercises, id)

    def _find(self, kind: str, known: Mapping[str, T], id: str) -> T:
        if id not in known:
            raise ValueError(
                f"Lab {self._lesson.id} has no {kind} {id!r}. It has: {listing(known) or 'none'}."
            )
        return known[id]


def _limit_threads() -> None:
    """Binder shows dozens of cores, and gives one."""
    if cores() < (os.cpu_count() or 1):
        from threadpoolctl import threadpool_limits

        threadpool_limits(cores())  # for the libraries that are loaded already
        os.environ.setdefault("OMP_NUM_THREADS", str(cores()))  # and for those that load later


def _offer_download(name: str, heading: str, body: str) -> None:
    from harlab.course._prompts import download_box

    display(download_box(name, heading, body))


def _keep_figures_small() -> None:
    """plotly 5 also saves its 4 MB of JavaScript in a notebook, which JupyterLab never uses."""
    import plotly.io

    if plotly.io.renderers.default == "plotly_mimetype+notebook":
        plotly.io.renderers.default = "plotly_mimetype"


def _warn_on_binder() -> None:
    if any(name in os.environ for name in ("BINDER_REPO_URL", "BINDER_LAUNCH_HOST")):
        display(note("Binder keeps nothing.", _BINDER, "warn"))
