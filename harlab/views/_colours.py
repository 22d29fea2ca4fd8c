"""The colours and symbols of every figure."""

import zlib

# Okabe and Ito's palette, which colour-blind readers can tell apart, with a darker yellow.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, INK, GREY = "#56B4E9", "#CC79A7", "#222222", "#B8BEC6"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY, INK)
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross", "x", "star")

_ACTIVITIES = {
    BLUE: ("walking", "pendulum"),
    ORANGE: ("upstairs", "standing up", "abduction"),
    GREEN: ("downstairs", "turning", "forward elevation"),
    PURPLE: ("sitting", "seated", "internal rotation"),
    RED: ("standing", "sitting down", "external rotation"),
    SKY: ("laying", "trapezius row"),
    INK: ("bent-over row",),
}
_ACTIVITY_COLOURS = {name: colour for colour, names in _ACTIVITIES.items() for name in names}


def activity_colour(name: str) -> str:
    """An activity keeps its colour through the whole course."""
    return _ACTIVITY_COLOURS.get(name, PALETTE[zlib.crc32(name.encode()) % len(PALETTE)])
