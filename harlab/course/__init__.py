"""The course: each lab's exercises and checks, and the notebooks that students get."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harlab.course._lab import Lab

__all__ = ["Lab"]


def __getattr__(name: str) -> Any:  # so that the command line does not load IPython
    if name == "Lab":
        from harlab.course._lab import Lab

        return Lab
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
