from ._fits import CORE_LABS as CORE_LABS
from ._fits import add as add
from ._fits import fill as fill
from ._lab import Lab as Lab
from ._release import release as release
from ._workspace import open_jupyterlab as open_jupyterlab
from ._workspace import prepare as prepare
from .grading._grade import grade as grade
