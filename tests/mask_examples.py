"""Small masks for the tests of readers and writers."""

import numpy as np
from PIL import Image


def disc(x=20, y=16, radius=9, size=(36, 48)):
    rows, columns = np.indices(size)
    return np.hypot(columns - x, rows - y) <= radius


def figure():
    """Has no symmetry, so that any flip, transposition or shift shows."""
    mask = disc() & ~disc(18, 14, 3)
    mask[14:18, 26:42] = mask[28:32, 4:9] = True
    return mask


def touching_labels():
    labels = np.zeros((36, 48), np.uint8)
    labels[5:20, 6:20], labels[8:30, 20:33], labels[24:33, 3:12] = 1, 2, 7
    return labels


def moving_discs(count=5):
    return np.stack([disc(12 + 2 * step) for step in range(count)])


def grey(mask):
    return mask * np.uint8(255)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def save_stack(path, pages, **options):
    rest = [Image.fromarray(page) for page in pages[1:]]
    return save(path, pages[0], save_all=True, append_images=rest, **options)


def ellipse(count=24, width=3.0, turn=2 * np.pi):
    angles = np.linspace(0, turn, count, endpoint=False)
    return np.column_stack([width * np.cos(angles) + 5, 2 * np.sin(angles) + 7]).round(4)
