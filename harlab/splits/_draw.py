"""Draw groups (people, devices, recordings) in a way that repeats on every machine."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral, Real

from harlab._validate import as_list, listing, whole_number
from harlab.data import Windows, column, distinct, matching

Groups = Hashable | Iterable[Hashable]  # one value of a meta column, or several


def groups_in(data: Windows, by: str) -> list[Hashable]:
    """The different values of a column, of which there must be two or more."""
    groups = distinct(column(data, by))
    if len(groups) < 2:
        held = f"only one {by} ({groups[0]})" if groups else "no windows"
        raise ValueError(
            f"{data.name} has {held}. Holding out a {by} needs at least two: one to train on "
            "and one to test on."
        )
    return groups


def shuffled(groups: Iterable[Hashable], seed: int) -> list[Hashable]:
    """Order groups by a hash of seed and name, which no library version or row order can change."""
    seed = whole_number(seed, "seed", 0)

    def hashed(group: Hashable) -> bytes:
        name = int(group) if isinstance(group, float) and group.is_integer() else group
        return hashlib.sha256(f"{seed}:{name}".encode()).digest()

    return sorted(groups, key=hashed)


def how_many(size: float, total: int, name: str) -> int:
    """`size` as a count. It is either a count already, or a share of `total`."""
    if isinstance(size, Integral) and int(size) >= 0:
        return int(size)
    if isinstance(size, Real) and 0 <= size < 1:
        return max(1, int(size * total + 0.5)) if size else 0
    raise ValueError(f"{name} must be a share below 1, such as 0.3, or a count, not {size!r}.")


def draw(groups: Sequence[Hashable], size: float, seed: int, name: str) -> list[Hashable]:
    """A share or a count of `groups`, in sorted order."""
    return distinct(shuffled(groups, seed)[: how_many(size, len(groups), name)])


def choose_groups(
    data: Windows, by: str, test: Groups, val: Groups, test_size: float, val_size: float, seed: int
) -> tuple[list[Hashable], list[Hashable]]:
    """The test groups and the validation groups: those that are named, or else random ones."""
    groups = groups_in(data, by)
    tested, validating = ([] if named is None else as_list(named) for named in (test, val))
    free = shuffled([group for group in groups if group not in tested + validating], seed)
    if test is None:
        n_test = how_many(test_size, len(groups), "test_size")
        tested, free = free[:n_test], free[n_test:]
    if val is None:
        validating = free[: how_many(val_size, len(groups), "val_size")]

    if both := set(tested) & set(validating):
        raise ValueError(
            f"{by} {listing(distinct(list(both)))} is in both test and val. Give each one role."
        )
    if matching(data, by, tested + validating).all():
        raise ValueError(
            f"Test and validation take all {len(groups)} values of {by!r}, which leaves nothing "
            "to train on. Hold out fewer."
        )
    return tested, validating
