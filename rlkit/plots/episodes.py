"""Episodes as pictures and animations."""

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from rlkit import interface
from rlkit._support.number_format import brief
from rlkit.arguments import whole
from rlkit.exact import as_probabilities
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
    env: interface.Env, policy: ArrayLike | None = None, seed: int = 0, steps: int = 60
) -> None:
    """Show one episode, or its first `steps` steps, as an animation.

    The policy is (S,) actions or (S, A) probabilities; with none, actions are random.
    """
    env = for_display(env)
    names = action_names(env)
    rng = np.random.default_rng([seed, 1])
    if policy is not None:
        env = interface.numbered(env)
        policy = as_probabilities(policy, *interface.table_shape(env))
    if whole("steps", steps) > MOST_STEPS:
        raise ValueError(f"An animation holds at most {MOST_STEPS} steps, got steps={steps}.")
    state, _ = interface.checked_reset(env, seed)
    frames, total, ending = [_captioned(env, "start")], 0.0, "still going"
    for step in range(1, steps + 1):
        action = rng.choice(len(names), p=None if policy is None else policy[state])
        move = int(action + env.action_space.start)  # type: ignore[attr-defined]
        state, reward, terminated, truncated, _ = interface.checked_step(env, move)
        total += float(reward)
        frames.append(_captioned(env, f"step {step}: {names[action]}, return {brief(total)}"))
        if terminated or truncated:
            ending = "terminated" if terminated else "truncated"
            break
    summary = f"{ending} after {step} steps, return {brief(total)}"
    last = _captioned(env, summary)
    publish(_animated_png(frames, last), f"Animation of an episode: {summary}", last.width)


def _animated_png(frames: list[Image.Image], last: Image.Image) -> bytes:
    """The frames and then `last`, which is also what a viewer without animation shows."""
    palette = last.quantize(128, Image.Quantize.MAXCOVERAGE)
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
