import json
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from identity import assert_same
from worlds import SETTINGS

import rlkit

SCALE = 2.5


@rlkit.memory(visits=np.zeros)
def counting(env, Q, rng, visits, weights, alpha, epsilon, gamma, mode=("a", None)):
    rlkit.sarsa(env, Q, rng, alpha, epsilon, gamma)
    visits[0, 0] += SCALE * weights[1]


def rich():
    return rlkit.train(
        counting, gym.make("FrozenLake-v1", desc=["SF", "HG"], max_episode_steps=9),
        episodes=6, seeds=[5, 2**70], checkpoints=2, snapshots=True, initial_q=0.5,
        weights=np.arange(2), alpha=lambda episode: 1 / (episode + 1),
        epsilon=rlkit.linear_decay(1, 0.1, steps=20), gamma=0.9,
    )  # fmt: skip


def test_results_know_how_they_were_made():
    runs = rich()
    assert runs.environment["options"]["desc"] == ["SF", "HG"]
    assert runs.environment["time_limit"] == 9
    assert all(
        part in runs.source for part in ("def counting", "def epsilon_greedy", "SCALE = 2.5")
    )
    assert runs.versions["numpy"] == np.__version__
    assert runs.settings["alpha"](3) == 0.25
    assert "lambda episode" in runs.settings["alpha"].source


def test_everything_round_trips(tmp_path):
    sweep = rlkit.sweep(
        rlkit.sarsa, "CliffWalking-v1", {"alpha": [0.1, 1]}, episodes=2, epsilon=0, gamma=1
    )
    for result in rich(), sweep, rlkit.train(rlkit.sarsa, "Blackjack-v1", episodes=3, **SETTINGS):
        result.save(tmp_path / "with space")
        assert_same(result, rlkit.load(str(tmp_path / "with space")))
    assert os.listdir(tmp_path) == ["with space"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_file_repeats_its_run(version):
    """The files were saved from `rich()`. Every later version must open them."""
    saved = rlkit.load(Path(__file__).with_name(f"format-{version}.npz"))
    env = gym.make(saved.environment["id"], max_episode_steps=9, **saved.environment["options"])
    again = rlkit.train(counting, env, episodes=6, seeds=saved.seeds, **saved.settings)
    assert np.array_equal(again.Q, saved.Q)
    assert saved.memory["visits"][:, 0, 0].tolist() == [15, 15]


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    runs, path = rich(), tmp_path / "runs.npz"
    runs.save(path)
    before = path.read_bytes()

    def disk_full(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", disk_full)
    with pytest.raises(OSError, match="No space"):
        runs.save(path)
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["runs.npz"]


def test_damage_is_refused_or_harmless(tmp_path):
    runs, path = rich(), tmp_path / "runs.npz"
    runs.save(path)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(whole), size=150):
        flipped = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        for damaged in flipped, whole[:place]:
            path.write_bytes(damaged)
            try:
                assert_same(rlkit.load(path), runs)
            except ValueError as error:
                refused += "damaged" in str(error)
    assert refused > 250


def test_only_a_saved_result_is_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes")
    np.savez(tmp_path / "data.npz", record=np.arange(3))
    for path in tmp_path / "notes.txt", tmp_path / "data.npz":
        before = path.read_bytes()
        with pytest.raises(FileExistsError, match="left alone"):
            rich().save(path)
        assert path.read_bytes() == before


def test_foreign_and_newer_files(tmp_path):
    np.savez(tmp_path / "other.npz", record=np.array([object()]))
    with pytest.raises(ValueError, match="not saved by rlkit"):
        rlkit.load(tmp_path / "other.npz")
    np.savez(tmp_path / "new.npz", record=json.dumps({"format": "rlkit", "version": 99}))
    with pytest.raises(ValueError, match="newer rlkit"):
        rlkit.load(tmp_path / "new.npz")
