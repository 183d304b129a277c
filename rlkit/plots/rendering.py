"""From an environment's `render` to a picture, with no window."""

import warnings

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from rlengine import Env, environments
from rlkit.plots.style import INK, font

MARGIN = 12  # round a text, in pixels

# Colab has pygame in place of pygame-ce, and it says this above the first picture.
warnings.filterwarnings("ignore", "pkg_resources is deprecated", module="pygame.pkgdata")


def for_display(env: Env) -> gym.Env:
    """A copy of the environment that renders off screen."""
    env = environments.make(env)
    for mode in "rgb_array", "ansi":
        if mode in env.metadata.get("render_modes", ()):
            return environments.private_copy(env, mode)
    raise ValueError(
        "This environment cannot be drawn. Give it a render method, and list 'rgb_array' or "
        "'ansi' in its metadata['render_modes']."
    )


def picture_of(frame: object) -> Image.Image:
    """What `render` returned, an array or text, as a picture."""
    if isinstance(frame, str):
        return _picture_of_text(frame)
    if not isinstance(frame, np.ndarray):
        got = f"{frame!r}. Is its return missing, or render_mode='rgb_array' in make?"
    elif frame.shape[2:] != (3,) or frame.dtype != np.uint8:
        got = f"{frame.dtype} of shape {frame.shape}."
    else:
        return Image.fromarray(frame)
    raise ValueError(
        f"render must return text, or a uint8 array of shape (height, width, 3), but gave {got}"
    )


def _picture_of_text(text: str) -> Image.Image:
    mono = font(26, "DejaVu Sans Mono")
    corner = (MARGIN, MARGIN)
    ruler = ImageDraw.Draw(Image.new("1", (1, 1)))
    _, _, right, bottom = ruler.textbbox(corner, text, mono)
    image = Image.new("RGB", (int(right) + MARGIN, int(bottom) + MARGIN), "white")
    ImageDraw.Draw(image).text(corner, text, INK, mono)
    return image
