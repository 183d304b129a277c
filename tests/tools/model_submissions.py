"""Model-written answers of known quality, as edits of each assignment's own solutions.

An edit is (answer cell, old text, new text, the tests that it should fail). With no old text,
the new text replaces the whole cell. An edit that fails nothing is another right answer.
"""

TWO_DICTIONARIES = """
def value_iteration(P, gamma, tolerance):
    V = {s: 0 for s in P}
    for sweep in range(1, 10**6):
        Q = {s: [(action_value(P, V, s, a, gamma), a) for a in P[s]] for s in P}
        old, V = V, {s: max(Q[s])[0] for s in P}
        if max(abs(V[s] - old[s]) for s in P) < tolerance * (1 - gamma) / gamma:
            return V, {s: max(Q[s])[1] for s in P}, sweep
"""
OWN_EXPLORING = """
def sarsa(env, Q, rng, alpha, epsilon, gamma):
    def pick(s):
        return rng.choice(Q.shape[1], p=epsilon / 3 + (1 - epsilon) * rlkit.greedy(Q)[s])
    s = env.reset()[0]
    a = pick(s)
    while True:
        t, r, terminated, truncated, _ = env.step(a)
        if terminated:
            Q[s][a] = (1 - alpha) * Q[s][a] + alpha * r
            break
        b = pick(t)
        Q[s][a] = (1 - alpha) * Q[s][a] + alpha * (r + gamma * Q[t][b])
        if truncated:
            break
        s, a = t, b
"""
GRID_STUDY = """
def study(score):
    winners, sds = {}, []
    for name in LEARNERS:
        winners[name] = max(SETTINGS, key=lambda x: score(name, x, np.arange(10)).mean())
        sds.append(score(name, winners[name], np.arange(10, 30)).std())
    n = int(16 * (max(sds) / DIFFERENCE) ** 2) + 2
    b, a = (score(x, winners[x], 10**i + np.arange(n)) for i, x in enumerate(LEARNERS, 4))
    low, high = bootstrap_difference(a, b, np.random.default_rng(0), 2000, 0.95)
    verdict = "undecided" if low <= 0 <= high else ["SARSA", "Q-learning"][int(low > 0)]
    return dict(winners=winners, interval=[low, high], verdict=verdict)
"""
SEEDED = "env, rng = rlkit.seeded(env, seed)"
BOUND = "gamma * change / (1 - gamma)"
END = "0.0 if terminated else"
CUT = "0.0 if terminated or truncated else"

EDITS = {
    "planning": [
        ("value-iteration", "", TWO_DICTIONARIES, ""),
        ("lake-table", "list(outcomes(stock, market, catch))",
         "[x for x in outcomes(stock, market, catch) if x[0]][::-1]", ""),
        ("always-fish", "GAMMA * PAPER_SURVIVAL", "GAMMA", "paper-fish"),
        ("coin-toss", "(2 - ", "(1 - ", "paper-coin"),
        ("break-even", " / PAPER_SURVIVAL", "", "paper-discount"),
        ("lake-table", "TRIP * (catch > 0)", "TRIP", "table-rewards"),
        ("lake-table", "share = left", "share = stock", "table-stock"),
        ("lake-table", "(SWITCH, other), (1 - SWITCH, market)",
         "(SWITCH, 'high'), (1 - SWITCH, 'low')", "table-market"),
        ("lake-table", "after == 0", "left == 0", "table-endings"),
        ("lake-table", "min(stock, BOAT) + 1", "min(stock, BOAT)", "table-shape"),
        ("evaluate-policy", BOUND, "change", "evaluate-stopping"),
        ("evaluate-policy", "sum(p * ", "sum(1 / len(policy[s]) * ", "evaluate-mixed"),
        ("policy-iteration", " + 1e-9", "", "improve-ties"),
        ("policy-iteration", "dict(start)", "start", "improve-copy"),
        ("value-iteration", BOUND, "change", "iterate-stopping"),
        ("value-iteration", "max(q[s], key=q[s].get)", "max(q[s])", "iterate-policy"),
        ("backward-induction", "policies[k]", "policies[years + 1 - k]", "lease-policies"),
    ],
    "control": [
        ("sarsa", "", OWN_EXPLORING, ""),
        ("settings", "return 0.3", "return 0.6", ""),
        ("sarsa", "Q[next_state, next_action]", "Q[next_state].max()", "sarsa-target"),
        ("sarsa", "next_state, next_action, terminated",
         "next_state, epsilon_greedy(Q[next_state], epsilon, rng), terminated", "sarsa-target"),
        ("sarsa", END, CUT, "sarsa-truncated"),
        ("sarsa", END, "", "sarsa-terminated"),
        ("q-learning", "terminated or truncated", "terminated", "q-truncated"),
        ("q-learning", "Q[state], epsilon", "Q[state], 0", "q-target"),
        ("qv-learning", "+= beta", "+= alpha", "qv-values"),
        ("qv-learning", END, CUT, "qv-truncated"),
        ("halving", "(first - floor)", "first", "schedule-floor"),
        ("halving", "/ half_life", "// half_life", "schedule-smooth"),
        ("halving", "max(episode - hold, 0)", "episode * (episode > hold)", "schedule-holds"),
        ("run", SEEDED, "rng = np.random.default_rng(seed)", "run-seeds"),
        ("run", SEEDED, "rng = np.random.default_rng(seed); env.reset(seed=seed)", "run-seeds"),
        ("settings", "return 0.02 +", "return 0.6 +", "settings-learn"),
        ("repaired-agent", "action_space.n))", "action_space.n), int)", "repair-1"),
        ("repaired-agent", " * (not terminated)", "", "repair-2"),
        ("repaired-agent", "self.epsilon *=", "    self.epsilon *=", "repair-3"),
    ],
    "evidence": [
        ("study", "", GRID_STUDY, ""),
        ("successive-halving", "used + n, 2 * n", "0, 2 * n", "halving-seeds"),
        ("successive-halving", "scores[setting])", "scores[setting][-n:])", "halving-pools"),
        ("successive-halving", "(len(alive) + 1)", "len(alive)", "halving-odd"),
        ("bootstrap", "(1 - confidence) / 2, (1 + confidence) / 2",
         "1 - confidence, confidence", "bootstrap-width"),
        ("bootstrap", "len(x)", "len(a)", "bootstrap-sizes"),
        ("permutation", "(count + 1) / (shuffles + 1)", "count / shuffles", "permutation-floor"),
        ("permutation", ">= gap - 1e-9", "> gap", "permutation-ties"),
        ("power", "rng.choice(b, runs)", "rng.choice(b, len(b))", "power-spreads"),
        ("study", "range(2 * BUDGET, 2 * BUDGET + 2 * runs)", "range(2 * runs)", "study-fresh"),
        ("study", "np.sqrt(np.mean(variances))", "3 * DIFFERENCE", "study-runs"),
        ("study", "(q_scores, sarsa_scores)", "(sarsa_scores, q_scores)", "study-interval"),
        ("study", 'else "undecided"', 'else "SARSA"', "study-verdict"),
    ],
}  # fmt: skip

# Another year's constants, and an answer that was right only with the old ones.
NEXT_YEAR = {
    "planning": (
        "CAPACITY, BOAT, BROOD, SWITCH, DISEASE, GAMMA, PAPER_SALE = 9, 3, 3, 0.2, 0.15, 0.9, 8",
        ("lake-table", "DISEASE", "0.1", "table-stock"),
    ),
    "control": (
        "LENGTH, BEND, BEND_SPEED, WET, CRASH, EPISODES = 20, 9, 2, 0.05, 45, 4000",
        ("settings", "return 0.02 +", "return 0.6 +", "settings-learn"),
    ),
    "evidence": (
        "BUDGET, DIFFERENCE, POWER, SETTINGS = 100, 0.4, 0.9, SETTINGS[:6]",
        ("study", "runs_needed(DIFFERENCE", "runs_needed(0.15", "study-runs"),
    ),
}
