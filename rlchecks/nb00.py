"""The check for notebook 00."""

from rlkit.exercises.checking import predict
from rlkit.exercises.judging import Answer


def check_taxi_return(answer: Answer) -> None:
    mistakes = {
        "The delivering step earns +20 in place of −1, not as well as it.": 5,
        "Picking up is a step too, and earns −1.": 7,
        "That is the last reward. The return is the sum of them all.": 20,
        "That is the cost of the journey. Add the reward for the delivery.": -14,
    }
    predict(answer, 6, mistakes, tolerance=1e-9)
