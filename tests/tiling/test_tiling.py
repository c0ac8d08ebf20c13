"""Against a detector whose right answer is known: it finds bright squares, if they look neither tiny nor huge."""

import cv2
import numpy as np
import pytest

from mmda.formats import Detections
from mmda.geometry import iou
from mmda.inference.finder import Finder
from mmda.tiling import Tiling, Window
from mmda.tiling.windows import OVERLAP, grid

TILE = (200, 100)


class Squares(Finder):
    min_score = 0.05

    def __init__(self, most=1000, span=1.0):
        self.tiling, self.most, self.looks = Tiling(TILE, span, object_size=12, most_boxes=most), most, 0

    def look(self, image):
        self.looks += 1
        factor = min(TILE[0] / max(image.shape[:2]), TILE[1] / min(image.shape[:2]), 1)
        x, y, width, height, _ = cv2.connectedComponentsWithStats(image[..., 0])[2][1:].T
        seen = np.sqrt(width * height) * factor
        scores = np.where((seen > 7) & (seen < 60), 0.95, 0.2)
        kept = np.flatnonzero(seen > 3)[: self.most]
        boxes = np.column_stack([x, y, x + width, y + height]).astype(float)
        return Detections(boxes[kept], scores[kept], np.zeros(len(kept), int))


def scene(width, height, count, seed=0, side=12):
    rng, cell = np.random.default_rng(seed), side + 3
    places = rng.choice((width // cell) * (height // cell), count, replace=False)
    corners = np.column_stack([places % (width // cell), places // (width // cell)]) * cell + rng.integers(
        0, 2, (count, 2)
    )
    image = np.zeros((height, width, 3), np.uint8)
    for x, y in corners:
        image[y : y + side, x : x + side] = 255
    return image, np.hstack([corners, corners + side]).astype(float)


def assert_each_found_once(found, boxes):
    assert sorted(found.boxes[found.scores > 0.5].tolist()) == sorted(boxes.tolist())


@pytest.mark.parametrize("seed", range(20))
def test_windows_cover_the_image_and_overlap(seed):
    rng = np.random.default_rng(seed)
    frame = rng.integers(8, 60, 2)
    size = frame + rng.integers(0, 200, 2)
    windows = np.array(grid(Window(0, 0, *size.tolist()), frame.tolist()))
    assert (
        (windows[:, 2:] - windows[:, :2] == frame).all()
        and (windows[-1, 2:] == size).all()
        and not windows[0, :2].any()
    )
    for axis in (0, 1):
        assert (np.diff(np.unique(windows[:, axis])) <= frame[axis] * (1 - OVERLAP) + 1).all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("count", [3, 400])
def test_small_objects_in_a_large_image_are_each_found_once(count, seed):
    size = np.random.default_rng(seed).integers(500, 1400, 2).tolist()
    image, boxes = scene(*size, count, seed)
    assert_each_found_once(Squares()(image), boxes)


def test_an_object_larger_than_a_window_is_found_whole_among_small_ones():
    image, boxes = scene(1200, 600, 300)
    image[180:420, 480:720], boxes = 0, boxes[iou(boxes, np.array([[480.0, 180, 720, 420]]))[:, 0] == 0]
    image[200:400, 500:700] = 255
    found = Squares()(image)
    assert [500, 200, 700, 400] in found.boxes[found.scores > 0.5].tolist()
    assert (iou(boxes, found.boxes).max(1) == 1).all()


@pytest.mark.parametrize("times", [2, 3, 8])
def test_more_pixels_of_the_same_scene_give_the_same_boxes(times):
    image, boxes = scene(*TILE, 6)
    assert_each_found_once(Squares()(image.repeat(times, 0).repeat(times, 1)), boxes * times)


def test_a_crowd_is_not_cut_at_the_limit_of_one_look():
    image, boxes = scene(*TILE, 70)
    assert_each_found_once(Squares(most=30)(image), boxes)


def test_an_image_like_those_of_training_takes_one_look_or_no_search():
    finder = Squares()
    finder(scene(*TILE, 5)[0])
    assert finder.looks == 1
    image, boxes = scene(400, 200, 9)
    finder = Squares(span=2)
    assert_each_found_once(finder(image), boxes)
    assert finder.looks == 3 * 3 + 1


@pytest.mark.parametrize("count", [0, 1])
def test_a_scout_searches_an_empty_image(count):
    (image, boxes), finder = scene(3000, 2000, count, seed=3), Squares()
    finder.scout = Squares().look
    assert_each_found_once(finder(image), boxes)
    assert finder.looks <= 5


def test_looks_grow_no_faster_than_the_pixels():
    counts = []
    for side in (1000, 2000):
        finder = Squares()
        finder(scene(side, side, side**2 // 4000)[0])
        counts.append(finder.looks)
    assert counts[1] < 4.5 * counts[0]


def test_texture_that_a_finer_level_takes_for_objects_does_not_outweigh_objects_of_the_usual_size():
    image, boxes = scene(*TILE, 30)
    image = image.repeat(4, 0).repeat(4, 1)
    free = np.argwhere(cv2.dilate(image[..., 0], np.ones((29, 29), np.uint8))[:-12:15, :-12:15] == 0) * 15
    for y, x in free[:: len(free) // 120]:
        image[y : y + 12, x : x + 12] = 255
    detector, look = Squares(), Squares().look

    def blind_to_large_ones(window):
        found = look(window)
        found.scores[(found.boxes[:, 2] - found.boxes[:, 0]) * TILE[0] / window.shape[1] > 16] = 0.2
        return found

    detector.look = blind_to_large_ones
    assert_each_found_once(detector(image), boxes * 4)
