"""Whatever a student writes, `train` gives Python's result or Python's error."""

import re

import gymnasium as gym
import numpy as np
import pytest
from identity import plain_loop
from variants import ODDITIES, variant
from worlds import SETTINGS

import rlkit
from rlengine.compiler import audit

LAKE = gym.make("FrozenLake-v1", reward_schedule=(1, -0.5, 0))
with_clock = rlkit.memory(clock=lambda shape: np.zeros(1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about overflow and the like
@pytest.mark.parametrize(("seed", "oddity"), list(enumerate(ODDITIES)))
def test_without_the_audit(seed, oddity, monkeypatch, capsys):
    monkeypatch.setattr(audit, "check", lambda runs, runner: None)
    algorithm = with_clock(variant(np.random.default_rng(seed), oddity))
    try:
        Q, returns, _ = plain_loop(algorithm, LAKE, seed, 300, **SETTINGS)
    except Exception as error:
        with pytest.raises(type(error), match=re.escape(str(error))):
            rlkit.train(algorithm, LAKE, episodes=300, seeds=[seed], **SETTINGS)
        return
    runs = rlkit.train(algorithm, LAKE, episodes=300, seeds=[seed], **SETTINGS)
    assert runs.memory["clock"] > 777
    assert np.array_equal(runs.Q[0], Q)
    assert runs.returns[0].tolist() == returns
    note = capsys.readouterr().out
    assert runs.compiled or not ODDITIES[oddity], note
    named = any(f"`{line.strip()}`" in note for line in oddity.splitlines())
    assert runs.compiled or named or "try" in note, note
