"""Episodes as pictures and animations."""

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from rlengine import Env, Info, Observation, policies, spaces
from rlkit._support.arguments import whole
from rlkit._support.number_format import brief
from rlkit.plots.actions import action_names
from rlkit.plots.notebook_output import compact, png_of, publish
from rlkit.plots.rendering import for_display, picture_of
from rlkit.plots.style import INK, font

# The room for a frame on a page or a slide, in pixels.
WIDTH = 640
HEIGHT = 300
MOST_STEPS = 500


def frame(env: gym.Env, alt: str) -> None:
    """Show the environment as it is now."""
    image = _fitted(picture_of(env.render()))
    publish(compact(image), alt, image.width)


def animate(
    env: Env, policy: policies.ByState | None = None, seed: int = 0, steps: int = 60
) -> None:
    """Show one episode, or its first `steps` steps, as an animation.

    The policy gives each state an action, or each action's probability. It may be an array, a
    dictionary or a function. With none, actions are random.
    """
    env = for_display(env)
    names = action_names(env)
    if whole("steps", steps) > MOST_STEPS:
        raise ValueError(f"An animation holds at most {MOST_STEPS} steps, got steps={steps}.")
    rng = np.random.default_rng([seed, 1])
    first_action = spaces.numbering(env.action_space, "action").value_of(0)
    shares_at = None if policy is None else policies.shares_by_observation(policy, env)

    def choose(observation: Observation, info: Info) -> int:
        shares = shares_at(observation) if shares_at else None
        return int(first_action + rng.choice(len(names), p=shares))

    _, moves = policies.roll_out(env, choose, steps, seed)
    frames = [_captioned(env, "start")]
    total = 0.0
    for step, move in enumerate(moves, start=1):
        total += move.reward
        name = names[move.action - first_action]
        frames.append(_captioned(env, f"step {step}: {name}, return {brief(total)}"))
    ending = "terminated" if move.terminated else "truncated" if move.truncated else "still going"
    summary = f"{ending} after {step} steps, return {brief(total)}"
    last = _captioned(env, summary)
    publish(_animated_png(frames, last), f"Animation of an episode: {summary}", last.width)


def _animated_png(frames: list[Image.Image], last: Image.Image) -> bytes:
    """The frames and then `last`, which is also what a viewer without animation shows."""
    # One frame may lack a colour that the others need, such as that of a goal which it covers.
    samples = [np.asarray(image) for image in [*frames[:: 1 + len(frames) // 8], last]]
    palette = Image.fromarray(np.vstack(samples)).quantize(128, Image.Quantize.MAXCOVERAGE)
    images = [
        image.quantize(palette=palette, dither=Image.Dither.NONE) for image in [*frames, last]
    ]
    # In milliseconds: pause at each end, and aim at eight seconds for the steps in between.
    steps = len(frames) - 1
    each_step = max(80, min(350, 8000 // steps))
    durations = [700, *[each_step] * steps, 1800]
    still = images[-1].copy()
    return png_of(
        still, save_all=True, default_image=True, append_images=images, duration=durations
    )


def _fitted(image: Image.Image) -> Image.Image:
    """The picture at a size that suits a page or a slide."""
    zoom = min(HEIGHT / image.height, WIDTH / image.width)
    size = (round(image.width * zoom), round(image.height * zoom))
    return image.resize(size, Image.Resampling.NEAREST if zoom > 1.5 else Image.Resampling.BOX)


def _captioned(env: gym.Env, caption: str) -> Image.Image:
    """The environment as it is now, above a line of text."""
    image = _fitted(picture_of(env.render()))
    page = Image.new("RGB", (max(image.width, 400), image.height + 32), "white")
    page.paste(image)
    ImageDraw.Draw(page).text((4, image.height + 6), caption, INK, font(17))
    return page
