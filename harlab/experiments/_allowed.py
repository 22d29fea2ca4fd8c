"""What a user's code may use, if its results are to come from the cache.

Only the modules below are allowed. Their functions give the same output for the same input, apart
from the few that are named after them. Whatever else the code uses, it is run again.
"""

import builtins
import re
import sys

_MODULES = re.compile(
    r"math|itertools|copy|abc|collections|_?functools"
    r"|numpy(\.(fft|linalg|lib\.stride_tricks).*)?"
    r"|scipy\.(fft|interpolate|linalg|ndimage|signal|spatial|special|stats).*"
    r"|sklearn\.((?!datasets|externals|utils|_config)|utils\.(validation|multiclass)).*"
    r"|harlab\.(adapt|metrics|models|shifts|splits).*"
    r"|harlab\.(data\._windows|data\._combine|experiments\._result|experiments\._trace)"
)
# A new layer draws its weights from torch's shared generator. Only harlab's networks seed that.
_TORCH = re.compile(r"torch(\.(nn|optim|autograd\.grad_mode|functional|_tensor|_C\._).*)?")
_PANDAS = {"Categorical", "DataFrame", "Index", "Series", "concat", "crosstab", "cut", "factorize"}
_BUILTINS = {
    *("abs", "all", "any", "bool", "callable", "classmethod", "complex", "dict", "divmod"),
    *("enumerate", "filter", "float", "hasattr", "int", "isinstance", "iter", "len", "list", "map"),
    *("max", "min", "next", "object", "pow", "property", "range", "reversed", "round", "set"),
    *("slice", "sorted", "staticmethod", "str", "sum", "super", "tuple", "type", "zip"),
    *(name for name in vars(builtins) if name.endswith("Error")),
}
# The functions of NumPy and torch that reach files, the clock, or the settings of the process.
_OUTSIDE = re.compile(
    r"(_|load|save|get|set(?!\w+1d)|show|use_|is_(?!tensor)).*|.*(file|Storage).*"
    r"|compile|datetime64|fromregex|genfromtxt|Generator|info|memmap|test"
)
# The same for the methods of arrays, tables and models, and the ways into Python's own workings.
_OUTSIDE_METHODS = re.compile(
    r"load|save|dump|tofile|to_(?!numpy|list|frame|dict|series)\w+|plot|hist|boxplot|info"
    r"|now|today|utcnow|sample|rvs|ctypes|data_ptr|cuda"
    r"|__(?!init__|name__|class__|call__)\w+__|(gi|cr|ag|tb)_frame"
)
# Methods that draw from torch's generator, and two with which pandas reads variables by name.
_NETWORK_METHODS = re.compile(
    r"(normal|uniform|random|exponential|cauchy|geometric|log_normal)_|bernoulli_?|eval|query"
)
#: Methods that change a list, a dict or a set.
CHANGING = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
#: These are allowed only with a seed.
GENERATORS = {"default_rng", "RandomState", "check_random_state"}
SEED_NAMES = {"random_state", "rng", "seed"}


class Unknown(Exception):
    """Something was met whose behaviour cannot be known in advance."""


def allows(module: str, name: str, *, in_network: bool) -> bool:
    """Whether this function or class of a library may be used."""
    if module == "builtins":
        return name in _BUILTINS
    if package(module) == "pandas":
        return name in _PANDAS
    if module in ("numpy", "torch") and _OUTSIDE.fullmatch(name):
        return False
    return bool(_MODULES.fullmatch(module) or (in_network and _TORCH.fullmatch(module)))


def allows_attribute(name: str, *, in_network: bool) -> bool:
    """The object is not known before the code runs, so this goes by the name alone."""
    if _NETWORK_METHODS.fullmatch(name):
        return in_network
    return not _OUTSIDE_METHODS.fullmatch(name)


def is_own(module: str) -> bool:
    """Whether code from this module is read line by line: a notebook's, a user's, a lesson's."""
    if package(module) == "harlab":
        return module.startswith("harlab.course.lessons")
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    return module == "__main__" or not (is_library(module) or "-packages" in path)


def is_library(module: str) -> bool:
    known = {"harlab", "numpy", "pandas", "scipy", "sklearn", "torch", "typing_extensions"}
    name = "collections" if module.startswith("namedtuple_") else package(module)
    return name in known or (name in sys.stdlib_module_names and name != "unittest")


def package(module: str) -> str:
    return module.partition(".")[0]
