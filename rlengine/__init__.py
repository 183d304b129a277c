"""The library beneath rlkit: models of environments, exact answers, and fast runs of a function.

`README.md` says how the folders fit. rlkit and rlchecks use only the names that are listed here.
"""

from rlengine.execution import run
from rlengine.interface import dependencies, environments, isolation, seeding, spaces
from rlengine.interface.environments import Env, Info, Observation
from rlengine.model import policies, solving
from rlengine.model.mdp import MDP, Source, as_mdp, world_of
from rlengine.runs import settings
from rlengine.runs.episode import Algorithm, Episode, OutOfSteps, name_of
from rlengine.runs.job import Job, Problem, ScoredPolicy
from rlengine.runs.results import Results
from rlengine.support import own_code
from rlengine.support.kernels import kernel
from rlengine.support.line_limit import TooManyLines, line_limit
from rlengine.support.memory import must_fit

__all__ = [
    "MDP",
    "Algorithm",
    "Env",
    "Episode",
    "Info",
    "Job",
    "Observation",
    "OutOfSteps",
    "Problem",
    "Results",
    "ScoredPolicy",
    "Source",
    "TooManyLines",
    "as_mdp",
    "dependencies",
    "environments",
    "isolation",
    "kernel",
    "line_limit",
    "must_fit",
    "name_of",
    "own_code",
    "policies",
    "run",
    "seeding",
    "settings",
    "solving",
    "spaces",
    "world_of",
]
