"""A two-layer network with replay, a target network and Adam, as a student would write it."""

import numpy as np

import rlkit

HIDDEN, BATCH, CAPACITY = 32, 32, 10_000
SIZE = 5 * HIDDEN + 2 * HIDDEN + 2
JOB = {"initial_q": np.random.default_rng(0).normal(0, 0.3, SIZE), "alpha": 0.001, "gamma": 0.99}
JOB["epsilon"] = rlkit.linear_decay(1, 0.05, steps=5_000)


def layers(w):
    W1 = w[: 4 * HIDDEN].reshape(4, HIDDEN)
    W2 = w[5 * HIDDEN : 7 * HIDDEN].reshape(HIDDEN, 2)
    return W1, w[4 * HIDDEN : 5 * HIDDEN], W2, w[7 * HIDDEN :]


def forward(w, x):
    W1, b1, W2, b2 = layers(w)
    hidden = np.maximum(x @ W1 + b1, 0)
    return hidden, hidden @ W2 + b2


def greedy(w, observation):
    return np.argmax(forward(w, observation)[1])


@rlkit.scored_by(greedy)
@rlkit.memory(target=np.zeros, m=np.zeros, v=np.zeros)
@rlkit.memory(replay=lambda shape: np.zeros((CAPACITY, 11)), clock=lambda shape: np.zeros(1, int))
def dqn(env, w, rng, target, m, v, replay, clock, alpha, epsilon, gamma):
    x, _ = env.reset()
    done = False
    while not done:
        action = rng.integers(2) if rng.random() < epsilon else greedy(w, x)
        next_x, reward, terminated, truncated, _ = env.step(action)
        t = clock[0] = clock[0] + 1
        row = replay[(t - 1) % CAPACITY]
        row[:4], row[4:8] = x, next_x
        row[8], row[9], row[10] = action, reward, 0.0 if terminated else gamma
        x, done = next_x, terminated or truncated
        if t % 200 == 1:
            target[:] = w

        batch = replay[(rng.random(BATCH) * min(t, CAPACITY)).astype(int)]
        X = batch[:, :4].copy()
        hidden, q = forward(w, X)
        next_q = forward(target, batch[:, 4:8].copy())[1]
        errors = np.zeros((BATCH, 2))
        for i in range(BATCH):
            a = int(batch[i, 8])
            errors[i, a] = (q[i, a] - batch[i, 9] - batch[i, 10] * next_q[i].max()) / BATCH
        back = (errors @ layers(w)[2].T) * (hidden > 0)
        parts = (X.T @ back).ravel(), back.sum(axis=0), (hidden.T @ errors).ravel()
        gradient = np.concatenate((parts[0], parts[1], parts[2], errors.sum(axis=0)))
        m[:] = 0.9 * m + 0.1 * gradient
        v[:] = 0.999 * v + 0.001 * gradient**2
        w -= alpha * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
