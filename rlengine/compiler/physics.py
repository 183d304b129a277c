"""The laws of the `classics`, with the real environments' draws and order of arithmetic.

For each there is a way to start and a way to move. Both keep the environment's inner state in
`inner`, a `scratch` with room for eight numbers, and give what it shows: a tuple of numbers, not
yet rounded to float32, or for a finite one the observation's number.
"""

import math

from numba import int64
from numba.types import Type

from rlengine.compiler import rng
from rlengine.compiler.distributions import standard_normal
from rlengine.compiler.intrinsics import Implementation, Native, by_types, inline
from rlengine.model.classics import Arms, Blackjack, CartPole, Laws, MountainCar

Shown = tuple[float, ...] | int
Moved = tuple[Shown, float, bool]  # with the reward, and whether the episode has terminated


@inline
def _between(chance: Native, low: float, high: float) -> float:
    return low + (high - low) * rng.uniform(chance)


def _start_car(laws: MountainCar, inner: Native, chance: Native) -> Shown:
    inner[0] = _between(chance, -0.6, -0.4)
    inner[1] = 0.0
    return inner[0], 0.0


def _move_car(laws: MountainCar, inner: Native, chance: Native, action: int) -> Moved:
    place, speed = inner[0], inner[1]
    speed += (action - 1) * laws.force + math.cos(3 * place) * -laws.gravity
    speed = min(max(speed, -laws.max_speed), laws.max_speed)
    place = min(max(place + speed, laws.min_position), laws.max_position)
    if place == laws.min_position and speed < 0:
        speed = 0.0
    inner[0], inner[1] = place, speed
    home = place >= laws.goal_position and speed >= laws.goal_velocity
    return (place, speed), -1.0, home


def _start_pole(laws: CartPole, inner: Native, chance: Native) -> Shown:
    for i in range(4):
        inner[i] = _between(chance, -0.05, 0.05)
    return inner[0], inner[1], inner[2], inner[3]


def _move_pole(laws: CartPole, inner: Native, chance: Native, action: int) -> Moved:
    place, speed, angle, spin = inner[0], inner[1], inner[2], inner[3]
    force = laws.force_mag if action else -laws.force_mag
    cos, sin = math.cos(angle), math.sin(angle)
    drive = (force + laws.polemass_length * (spin * spin) * sin) / laws.total_mass
    inertia = laws.length * (4 / 3 - laws.masspole * (cos * cos) / laws.total_mass)
    turning = (laws.gravity * sin - cos * drive) / inertia
    speeding = drive - laws.polemass_length * turning * cos / laws.total_mass
    new_speed = speed + laws.tau * speeding
    new_spin = spin + laws.tau * turning
    place += laws.tau * (speed if laws.euler else new_speed)
    angle += laws.tau * (spin if laws.euler else new_spin)
    inner[0], inner[1], inner[2], inner[3] = place, new_speed, angle, new_spin
    fallen = abs(place) > laws.x_threshold or abs(angle) > laws.theta_threshold_radians
    reward = float(-int64(fallen)) if laws.pays_for_falling else 1.0
    return (place, new_speed, angle, new_spin), reward, fallen


# In Blackjack, `inner` holds the dealer's two cards, and the player's hand: its sum with aces as 1,
# whether it has an ace, and whether it is the 21 that was dealt.
SHOWING, HIDDEN, HARD, HAS_ACE, DEALT_21 = range(5)


@inline
def _card(chance: Native) -> int:
    return min(rng.bounded(chance, 13) + 1, 10)


@inline
def _worth(hard: int, has_ace: bool) -> int:
    return hard + 10 * (has_ace & (hard <= 11))


@inline
def _table_shown(inner: Native) -> int:
    hard = int64(inner[HARD])
    worth = _worth(hard, inner[HAS_ACE] > 0)
    return (worth * 11 + int64(inner[SHOWING])) * 2 + (worth > hard)


def _deal(laws: Blackjack, inner: Native, chance: Native) -> Shown:
    inner[SHOWING] = _card(chance)
    inner[HIDDEN] = _card(chance)
    first = _card(chance)
    second = _card(chance)
    inner[HARD] = first + second
    inner[HAS_ACE] = min(first, second) == 1
    inner[DEALT_21] = _worth(first + second, min(first, second) == 1) == 21
    rng.bounded(chance, 4)  # the suit and the face that a picture would show
    if inner[SHOWING] == 10:
        rng.bounded(chance, 3)
    return _table_shown(inner)


def _hit_or_stick(laws: Blackjack, inner: Native, chance: Native, action: int) -> Moved:
    if action:
        card = _card(chance)
        inner[HARD] += card
        inner[HAS_ACE] += card == 1
        inner[DEALT_21] = 0
        bust = inner[HARD] > 21
        return _table_shown(inner), float(-int64(bust)), bust
    hard = int64(inner[SHOWING] + inner[HIDDEN])
    has_ace = min(inner[SHOWING], inner[HIDDEN]) == 1
    also_dealt_21 = _worth(hard, has_ace) == 21
    while _worth(hard, has_ace) < 17:
        card = _card(chance)
        hard += card
        has_ace |= card == 1
    theirs = _worth(hard, has_ace) * (hard <= 21)
    ours = _worth(int64(inner[HARD]), inner[HAS_ACE] > 0)
    reward = float(int64(ours > theirs) - int64(ours < theirs))
    if inner[DEALT_21]:
        if laws.sab and not also_dealt_21:
            reward = 1.0
        elif laws.natural and not laws.sab and reward == 1:
            reward = 1.5
    return _table_shown(inner), reward, True


def _face_arms(laws: Arms, inner: Native, chance: Native) -> Shown:
    return 0


def _pull(laws: Arms, inner: Native, chance: Native, action: int) -> Moved:
    return 0, laws.means[action] + laws.noise * standard_normal(chance), True


STARTS = {MountainCar: _start_car, CartPole: _start_pole, Blackjack: _deal, Arms: _face_arms}
MOVES = {MountainCar: _move_car, CartPole: _move_pole, Blackjack: _hit_or_stick, Arms: _pull}


def start(laws: Laws, inner: Native, chance: Native) -> Shown:
    raise NotImplementedError


def move(laws: Laws, inner: Native, chance: Native, action: int) -> Moved:
    raise NotImplementedError


@by_types(start)
def _start(laws: Type, inner: Type, chance: Type) -> Implementation:
    return STARTS[laws.instance_class]  # type: ignore[return-value]


@by_types(move)
def _move(laws: Type, inner: Type, chance: Type, action: Type) -> Implementation:
    return MOVES[laws.instance_class]  # type: ignore[return-value]
