import csv
import io
import json
import tracemalloc

import cv2
import numpy as np
import pytest

import pullback as pb
from pullback.cli.app import run
from pullback.data.shapes.components import connected_parts

SCENE = cv2.resize(np.random.default_rng(0).uniform(110, 190, (6, 12, 3)), (240, 112))


def crossing(person=0, gait="slow", frames=50, start=0, speed=3, top=20):
    """Masks of someone who walks across the scene."""
    masks = pb.Walker.person(person).masks(frames, gait, 180 * (speed < 0), 72, seed=person)
    placed = np.zeros((frames, 112, 240), bool)
    for k, mask in enumerate(masks):
        placed[k, top : top + 72, start + k * speed :][:, :72] = mask
    return placed


def filmed(*people, colours=((150, 30, 40), (20, 40, 90)), scene=SCENE, shadows=False):
    frames = np.repeat(scene[None], len(people[0]), axis=0)
    for masks, colour in zip(people, colours, strict=False):
        for frame, mask in zip(frames, masks, strict=True):
            if shadows:
                y, x = np.argwhere(mask)[-1]
                frame[y - 3 : y + 3, max(x - 25, 0) : x + 25] *= 0.7
            frame[mask] = colour
    return (frames + np.random.default_rng(1).normal(0, 2, frames.shape)).clip(0, 255).astype("u1")


def write_video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, (240, 112))
    for frame in frames:
        writer.write(frame[..., ::-1].copy())
    writer.release()
    return path


def found(*arguments):
    return np.array([labels for _, labels in pb.silhouettes(*arguments)])


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def test_a_shadow_and_a_change_of_exposure_are_not_the_object():
    truth = crossing()
    frames = filmed(truth, shadows=True)
    frames[30:] = frames[30:] * 0.8
    labels = found(frames)
    assert labels.max() == 1
    assert overlap(labels == 1, truth) > 0.85


def test_grey_clothes_in_a_grey_video_are_not_a_shadow():
    truth = crossing()
    frames = filmed(truth, colours=[90], scene=SCENE[..., 0])
    assert overlap(found(frames) == 1, truth) > 0.85


def test_two_people_keep_their_labels_as_they_pass():
    right, left = crossing(0), crossing(1, start=160, speed=-3, top=28)
    labels = found(filmed(right, left))
    assert labels.max() == 2
    for truth in (right, left):
        label = np.median(labels[0][truth[0]])
        assert overlap(labels[-8:] == label, truth[-8:]) > 0.85


def test_someone_who_stays_in_place_needs_the_empty_scene(tmp_path):
    truth = crossing(speed=0, frames=20)
    frames = filmed(truth)
    cv2.imwrite(str(tmp_path / "empty.png"), SCENE.astype("u1")[..., ::-1])
    for empty in (SCENE.astype("u1"), tmp_path / "empty.png"):
        assert overlap(found(frames, empty) == 1, truth) > 0.85


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_parts_have_the_boxes_and_areas_that_opencv_finds(rng, share):
    mask = (rng.random((30, 50)) < share).view(np.uint8)
    labels, boxes, areas = connected_parts(mask)
    _, expected, stats, _ = cv2.connectedComponentsWithStats(mask)
    np.testing.assert_array_equal(labels, expected)
    np.testing.assert_array_equal(np.column_stack([boxes, areas]), stats[1:])


def test_memory_does_not_grow_with_length():
    frames, peaks = list(filmed(crossing(frames=40))), []
    for repeats in (2, 8):
        tracemalloc.start()
        assert sum(1 for _ in pb.silhouettes(frames * repeats)) == 40 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_bad_frames_are_named():
    frames = filmed(crossing(frames=3))
    for video, message in (
        (iter(frames), "read twice"),
        ([], "no frames"),
        ([frames[0], frames[1, 1:]], "frame 1 is uint8 of shape"),
        (frames / 255, "frame 0 is float64"),
    ):
        with pytest.raises(pb.InputError, match=message):
            found(video)


def test_the_command_writes_masks_that_read_back(tmp_path, capsys):
    truth = crossing()
    video = write_video(tmp_path / "walk.avi", filmed(truth))
    assert run(["silhouettes", str(video), "-o", str(tmp_path / "masks")]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == ["1,0,49,50"]
    assert overlap(pb.read_shapes(tmp_path / "masks").masks(0), truth) > 0.8

    still = write_video(tmp_path / "still.avi", filmed(truth & False))
    assert run(["silhouettes", str(still), "-o", str(tmp_path / "nothing")]) != 0
    assert "nothing moves" in capsys.readouterr().err
    assert not (tmp_path / "nothing").exists()


def test_videos_are_fitted_evaluated_and_labelled(tmp_path, capsys):
    rows = [(f"{gait}{k}.avi", gait, k) for k in range(4) for gait in ("slow", "ball")]
    for name, gait, k in rows:
        masks = crossing(k, gait, 40, *((160, -4) if k == 1 else (0, 4)))
        write_video(tmp_path / name, filmed(masks))
    manifest, model = str(tmp_path / "walks.csv"), str(tmp_path / "model.pb")
    with (tmp_path / "walks.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "gait", "person"), *rows[:6]])
    assert run(["evaluate", manifest, "--label", "gait", "--group", "person", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    assert run(["fit", manifest, "--label", "gait", "-o", model]) == 0
    assert pb.load(model).predict([tmp_path / row[0] for row in rows[6:]]).tolist() == [
        "slow",
        "ball",
    ]
    assert run(["predict", model, str(tmp_path / "ball3.avi"), "--window", "30", "--merge"]) == 0
    (span,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (span["start"], span["end"], span["prediction"]) == ("0", "40", "ball")
