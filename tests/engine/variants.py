"""Generating the algorithms that students write, oddities and bugs included."""

import linecache
import textwrap

GLOBALS = """
import math
import numpy as np
ROWS, PAIR, GRID, WEIGHTS = [1, 2], (1, 2), [[0, 1], [2, 3]], np.array([0.1, 0.2, 0.3, 0.4])
"""
CHOICES = [
    "a = rng.integers(4) if rng.random() < epsilon else rng.choice(np.flatnonzero(q == q.max()))",
    "a = env.action_space.sample() if rng.uniform(0, 1) < 0.7 else int(np.argmax(q))",
    "a = rng.choice([b for b in range(4) if q[b] >= max(q) - 0.05])",
    "a = rng.choice(4, p=WEIGHTS)",
    "a = GRID[rng.integers(2)][rng.integers(2)]",
    "a = rng.choice(np.where(q <= q.mean() + 1e-9)[0])",
]
# Each sets `ahead`, from the row `q` of the next state.
ESTIMATES = [
    "ahead = q.max()",
    "ahead = sum(q) / len(q)",
    "p = [0] * 4\nfor b in range(4):\n    p[b] = epsilon / 4\np[q.argmax()] += 1 - epsilon\n"
    "ahead = sum([p[b] * q[b] for b in range(4)])",
    "p = [0 for _ in range(4)]\np[q.argmax()] = 0.9\nahead = np.dot(np.array(p), q)",
    "seen = [0]\nseen.append(q.max())\nahead = max(seen)",
    "ahead = 0\nfor value in q:\n    ahead += value / 4",
]
# Each is run now and then, late enough that only a check by type or at run time can be relied on.
# With True, it must also compile.
ODDITIES = {
    "G = [0] * 3\nG[1] = x + 0.5\nQ[s, a] += G[1] / 9": True,
    "G = [0, 0]\nG[0] += 0.25\nturns = [0] * 2\nturns[1] = a\nQ[s, turns[1]] += G[0]": True,
    "G = [0] * 3\nH = G\nH[1] = 0.5\nQ[s, a] += G[1]": False,
    "G = [0] * 3\nG[:2] = [0.5, 0.25]\nQ[s, a] += G[1]": True,
    "G = [0]\nG += [0.5]\nQ[s, a] += G[1]": False,
    "G = [[0] * 2 for _ in range(2)]\nG[1][1] = 0.5\nQ[s, a] += G[1][1]": False,
    "G = [False] * 2\nG[0] = n\nQ[s, a] += G[0] / 1000": False,
    "G = [(0, 0)]\nG.append((s, 0.5))\nQ[s, a] += G[1][1]": False,
    "D = {s: 0}\nD[s] += 0.5\nQ[s, a] += D[s]": False,
    "D = {s: 1}\nQ[s, a] += D.get(-1, 0.5)": False,
    "D = {}\nD[(s, a)] = 0.5\nQ[s, a] += D[(s, a)]": True,
    "Q[s, a] += (0.5 in [0, 1]) + [0, 1].count(0.5)": False,
    "for b in {9, 1, 17, 2}:\n    Q[s, a] = b / 20": False,
    "n **= -1\nQ[s, a] += n": False,
    "Q[s, a] += n**9 / 1e30": False,
    "Q[s, a] += (n * 10**17) / 1e21": False,
    "Q[s, a] += (1 << n) / 2.0**900": False,
    "Q[s, a] += 0.99**n + (x + 2) ** 0.5 * 0": False,
    "Q[s, a] += abs((-float(n)) ** 0.5) / 99": False,
    "Q[s, a] += min(float(a - a) ** -1, 1)": False,
    "Q[ROWS] += 0.125": False,
    "rows = ROWS[:2]\nQ[rows] += 0.125": False,
    "Q[PAIR] += 0.125": False,
    "Q[s, a] += ROWS == PAIR": False,
    "Q[:] -= Q[14]": True,
    "Q[:] += Q[0] / 7\nQ[1:] -= Q[:-1]\nQ *= 0.5": True,
    "Q[1:] = Q[:-1]": True,
    "Q[s] += np.ones(3)": False,
    "Q[s] = np.ones(3)": False,
    "Q[s] += np.ones(1) / 8": True,
    "Q[s][np.array([True, False])] = 1": False,
    "Q[s, a] += Q[s][np.array([True, False])].sum()": False,
    "Q[s, a > 1] += 0.5": False,
    "Q[s, a] += max(math.log(0 * x), -1)": False,
    "Q[s, a] += min(1, math.sqrt(-n))": False,
    "Q[s, a] += 1 / math.exp(n + 800)": False,
    "Q[s, a] += math.log(n) / 99 + math.floor(x)": True,
    "Q[s, a] += int(np.inf * n) > 0": False,
    "Q[s, a] += round(2.675 + 0 * n, 2) - round(2.5)": False,
    "Q[s, a] += 1 / (a - a)": False,
    "Q[s, a] += (-n // 7 + -n % 7) / 999": True,
    "Q[s, a] += (q[0] < 1e9) + (q[1] < 1e9)": False,
    "Q[s, a] += (q[0] < 1e9) - (q[1] > 1e9)": False,
    "counts = np.zeros(2, np.int64)\ncounts += 0.5\nQ[s, a] += counts[0]": False,
    "counts = np.zeros(2, np.int64)\ncounts[0] = 1.5\nQ[s, a] += counts[0] / 8": True,
    "counts = np.ones(2, np.int64)\ncounts /= 2\nQ[s, a] += counts[0]": False,
    "small = np.full(2, 100, np.int8)\nQ[s, a] += (small[0] + 100) / 999": False,
    "small = np.zeros(2, np.int8)\nsmall[0] = int(n) + 999\nQ[s, a] += small[0] / 999": False,
    "single = np.ones(2, np.float32)\nQ[s, a] += single[0] * 0.1": False,
    "Q[s, a] += np.argsort(np.arange(40) % 2)[7] / 99": False,
    "Q[rng.choice([(1, 2), (2, 3)])] += 0.125": False,
    "Q[s, a] += rng.uniform(1, 0)": False,
    "for b in range(n / n):\n    Q[s, a] += 0.125": False,
    "Q[s, a] += [1, 2][n / n]": False,
    "Q[s, a] += [1, 2][n]": False,
    "try:\n    Q[s, a] += n**-1\nexcept Exception:\n    pass": False,
    "Q[s, a] += len(info) / 8": False,
    "Q[s, a] += (Q.sum() + Q[:, 0].mean() + np.sum(np.arange(300) / 7)) / 1e5": True,
}
TEMPLATE = """
def algorithm(env, Q, rng, clock, alpha, epsilon, gamma):
    s, info = env.reset()
    while True:
        q = Q[s]
{choice}
        after, r, terminated, truncated, info = env.step(a)
        q = Q[after]
{estimate}
        x = r + gamma * ahead * (not terminated) - Q[s, a]
        Q[s, a] += alpha * x
        clock[0] += 1
        n = int(clock[0])
        if n % 1000 == 777:
{oddity}
        if terminated or truncated:
            return
        s = after
"""


def variant(rng, oddity):
    """A learner with a random way to choose and to estimate, and this oddity in it."""
    source = GLOBALS + TEMPLATE.format(
        choice=textwrap.indent(rng.choice(CHOICES), " " * 8),
        estimate=textwrap.indent(rng.choice(ESTIMATES), " " * 8),
        oddity=textwrap.indent(oddity, " " * 12),
    )
    name = f"<cell {len(linecache.cache)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    cell = {"__name__": "__main__"}
    exec(compile(source, name, "exec"), cell)
    return cell["algorithm"]
