"""Lab 00: start here."""

import numpy as np

from harlab.course._exercise import Answer, Personal, Variant
from harlab.course._lesson import Guess, Lesson


def _own_numbers(rng: np.random.RandomState) -> Variant:
    rate, seconds, channels = (int(rng.randint(*span)) for span in [(20, 200), (61, 900), (3, 10)])
    return Variant(
        "A device records `channels` channels at `rate` Hz for `seconds` seconds. Give "
        "`[samples in one channel, numbers stored in all]`.",
        {"rate": rate, "seconds": seconds, "channels": channels},
        [rate * seconds, rate * seconds * channels],
    )


LESSON = Lesson(
    id="00",
    title="Start here",
    question="Does everything work, and how do the labs go?",
    headline="watch",
    personal=Personal("my_recording", _own_numbers),
    exercises=(
        Answer(
            id="samples_in_two_seconds",
            right=100,
            hints=("50 Hz means 50 samples every second.", "Multiply the rate by the seconds."),
            mistakes={
                "That is one second's worth.": 50,
                "You divided. More seconds hold more samples.": 25,
            },
        ),
    ),
    guesses={
        "minutes": Guess(
            "Ten people each recorded seven shoulder movements, with each arm. How many "
            "minutes is that in all?",
            high=300,
            step=5,
            unit=" minutes",
        )
    },
)
