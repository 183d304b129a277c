"""The wording of each mistake that more than one check can find."""

PAST_TERMINATION = (
    "It bootstraps past termination. Nothing follows a terminal step, so nothing is added to its "
    "reward."
)
AT_TRUNCATION = (
    "It does not bootstrap when the episode is only cut short, as at truncation. The state that "
    "it stopped in still has its value."
)
GAMMA_MISSING = "γ is missing: what comes later is discounted."
REWARD_DISCOUNTED = "γ is misplaced: the first reward is not discounted, only what comes after it."
WRONG_END = "The rewards are discounted from the wrong end."
CHANCES_MULTIPLY = "The chances of successive steps multiply."
LISTED_TWICE = "A next state that is listed twice is overwritten. Both outcomes count: add them up."
LAST_CHANGE = (
    "It stops on the last state's change. That one may have settled while others still move: "
    "use the largest change."
)
SIGNED_CHANGE = "A value that falls has changed too. Take the absolute change."
FIXED_TIES = "Ties always go the same way, as with argmax. Choose at random among the tied actions."
SD_FOR_SE = (
    "That is the standard deviation, the spread of single runs. The standard error is that of "
    "their mean: divide by √n."
)
DDOF_MISSING = "NumPy's std and var divide by n, which understates a sample's spread. Pass ddof=1."
TILDE = "In Python ~False is −1. Write `not terminated`."
