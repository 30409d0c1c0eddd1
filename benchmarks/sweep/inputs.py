"""Generated inputs of any size, on which nothing in the library was tuned."""

import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.signal import lfilter

import pullback as pb

ORDER, SAMPLES, SIDE, FRAMES = 6, 700, 96, 30
FREQUENCIES = np.linspace(0, np.pi, 128)


def labels(count):
    return np.arange(count) % 4


@cache
def recordings(count, channels=1):
    noise = np.random.default_rng(count).normal(size=(count, channels, SAMPLES))
    return np.stack(
        [lfilter([1], [1, -0.3 * c, 0.5], x) for x, c in zip(noise, labels(count), strict=True)]
    )


def six_channels(count):
    return recordings(count, 6)


@cache
def models(count, order=ORDER, channels=1):
    return pb.fit_ar(recordings(count, channels), order)


def polynomials(models):
    return np.column_stack([np.ones(len(models)), -models.coefficients])


def log_spectra(models):
    return np.log(models.noise[:, None] / np.abs(np.fft.rfft(polynomials(models), 128)) ** 2)


@cache
def walks(count):
    return [pb.Walker.person(k % 4).masks(FRAMES, size=SIDE, seed=k) for k in range(count)]


@cache
def masks(count):
    return np.concatenate(walks(count // FRAMES + 1))[:count]


@cache
def shapes(count):
    return [pb.Shape.from_mask(mask) for mask in masks(count)]


@cache
def shape_metric():
    return pb.ShapeMetric().fit(walks(4))


@cache
def local_metric():
    return shape_metric().at(shapes(1)[0])


def noisy_picture(masks):
    noise = np.random.default_rng(0).normal(0, 15, masks.shape)
    return np.clip(70 + 110 * masks + noise, 0, 255).astype(np.uint8)


@cache
def pictures(count):
    return noisy_picture(masks(count))


@cache
def footage(count):
    """A figure that crosses a scene of 120 × 320 pixels once."""
    scene = np.zeros((count, 120, 320), bool)
    for frame, mask, left in zip(scene, masks(count), np.linspace(0, 224, count), strict=True):
        frame[12 : 12 + SIDE, int(left) : int(left) + SIDE] = mask
    return noisy_picture(scene)


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def scratch(name):
    """A path in a folder that lasts as long as the process."""
    return Path(_folder().name, name)


def stack_file(name, images):
    pages, path = [Image.fromarray(image) for image in images], scratch(f"{name}{len(images)}.tif")
    pages[0].save(path, save_all=True, append_images=pages[1:])
    return path


@cache
def mask_file(count):
    return stack_file("masks", masks(count))


@cache
def video_file(count):
    path = scratch(f"video{count}.avi")
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, (320, 120), False)
    for frame in footage(count):
        writer.write(frame)
    writer.release()
    return path
