"""The policy that `scored_by` names, checked against the settings that it could take."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from rlengine import Algorithm, ScoredPolicy, dependencies, name_of
from rlkit._support.arguments import suggest

Policy = Callable[..., object]
FORM = "policy(Q, observation), which gives each action's probability"


def with_policy(algorithm: Algorithm, policy: Policy) -> Any:
    """A copy of the algorithm that names its policy. The original may be in use under another."""
    twin: Any = partial(algorithm)
    if isinstance(algorithm, FunctionType):
        twin = FunctionType(
            algorithm.__code__, algorithm.__globals__, closure=algorithm.__closure__
        )
        for name in "__defaults__", "__kwdefaults__", "__qualname__", "__doc__", "__module__":
            setattr(twin, name, getattr(algorithm, name))
        # If it already has a name, this is no decorator, which running its cell would apply again.
        twin.scored_apart = algorithm.__globals__.get(algorithm.__qualname__) is algorithm
    twin.__name__ = name_of(algorithm)
    twin.memory = getattr(algorithm, "memory", {})
    twin.scored_by = policy
    return twin


def policy_of(algorithm: Algorithm, available: Sequence[str]) -> ScoredPolicy | None:
    """The algorithm's declared policy, checked against the names that it could be passed."""
    declared = getattr(algorithm, "scored_by", None)
    if declared is None:
        return None
    policy = _as_called_by(algorithm, declared)
    everything = inspect.signature(policy).parameters.values()
    parameters = [p for p in everything if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    if len(parameters) < 2:
        raise TypeError(f"scored_by needs a function {FORM}, got {name_of(policy)}.")
    for parameter in parameters[2:]:
        if parameter.name == "rng":
            raise TypeError(f"{name_of(policy)} needs no rng. It should be {FORM}.")
        if parameter.name not in available and parameter.default is parameter.empty:
            raise TypeError(
                f"{name_of(policy)} takes {parameter.name!r}, which is no setting of "
                f"{name_of(algorithm)}. It should be {FORM}, and may take settings after those. "
                + (suggest(parameter.name, available) if available else "")
            )
    return ScoredPolicy(policy, tuple(p.name for p in parameters[2:] if p.name in available))


def _as_called_by(algorithm: Algorithm, policy: Policy) -> Policy:
    """If the policy's cell has been run again, the new version, which the algorithm now calls."""
    helper = dependencies.as_helper(algorithm)
    for name, value in dependencies.reads(helper) if helper else ():
        called = dependencies.as_helper(value)
        same_name = called and name == called.__qualname__ == getattr(policy, "__qualname__", "")
        if called and same_name and called.__module__ == policy.__module__:
            return called
    return policy
