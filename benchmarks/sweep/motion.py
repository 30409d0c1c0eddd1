"""From video to signals and classes. Sizes count walks of 30 frames, or frames."""

from functools import cache

import cv2
from scipy import ndimage
from sklearn.svm import SVC

import pullback as pb
from sweep.cases import Case, Peer, each
from sweep.inputs import FRAMES, footage, labels, masks, video_file, walks
from sweep.outlines import DTW


def mean_silhouettes(sequences):
    return [sequence.mean(axis=0).ravel() for sequence in sequences]


@cache
def classifier():
    return pb.MotionClassifier().fit(walks(20), labels(20))


def fitted_svc(sequences):
    return SVC().fit(mean_silhouettes(sequences), labels(len(sequences)))


@cache
def svc():
    return fitted_svc(walks(20))


def mixture(frames):
    subtractor = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    return [cv2.connectedComponents(subtractor.apply(frame))[0] for frame in frames]


def decoded(path):
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        yield frame


CASES = [
    Case(
        "`spoil_masks`, frames",
        100,
        masks,
        pb.spoil_masks,
        Peer("SciPy, one blur", each(lambda mask: ndimage.gaussian_filter(mask * 1.0, 1))),
    ),
    Case(
        "`silhouettes`, frames",
        30,
        footage,
        lambda frames: sum(1 for _ in pb.silhouettes(frames)),
        Peer("OpenCV MOG2", mixture),
    ),
    Case(
        "`moving_objects`, frames",
        30,
        video_file,
        lambda path: pb.moving_objects(path, []),
        Peer("OpenCV MOG2", lambda path: mixture(decoded(path))),
    ),
    Case(
        "`DeformationCoefficients`, frames",
        4 * FRAMES,
        lambda n: walks(n // FRAMES),
        pb.DeformationCoefficients().fit_transform,
        DTW,
    ),
    Case(
        "`MotionClassifier.fit`",
        20,
        walks,
        lambda sequences: pb.MotionClassifier().fit(sequences, labels(len(sequences))),
        Peer("scikit-learn SVC, on mean silhouettes", fitted_svc),
    ),
    Case(
        "`MotionClassifier.predict`",
        20,
        walks,
        lambda sequences: classifier().predict(sequences),
        Peer("scikit-learn SVC, on mean silhouettes", lambda s: svc().predict(mean_silhouettes(s))),
    ),
]
