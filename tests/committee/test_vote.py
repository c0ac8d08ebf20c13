import numpy as np
import pytest

from mmda.committee.calibration import calibrate, calibrate_own
from mmda.committee.members import Member, Piece, has_a_vote, weighed
from mmda.committee.vote import ClassMap, same_classes, vote_on
from mmda.formats import Detections, ImageRecord

SIZE = (1000, 1000)


def found(*rows):
    rows = np.array(rows, float).reshape(-1, 6)
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(int))


def as_rows(boxes):
    return np.column_stack([boxes.boxes, boxes.scores, boxes.labels])


def test_a_vote_by_hand():
    own = found([0, 0, 100, 100, 0.6, 0], [500, 500, 600, 600, 0.8, 1])
    # Its classes 5 and 7 are the user's first. Only the surer of the two on one object counts.
    other = found(
        [0, 0, 100, 114, 0.8, 7], [0, 0, 100, 90, 0.3, 5], [200, 200, 300, 300, 0.4, 5], [500, 500, 600, 600, 0.9, 9]
    )
    voted = vote_on([own, other], [same_classes(2), [ClassMap([5, 7], 1.0), ClassMap()]], SIZE)
    expected = [[500, 500, 600, 600, 0.8, 1], [0, 0, 100, 108, 0.5**0.5, 0], [200, 200, 300, 300, 0.08**0.5, 0]]
    np.testing.assert_allclose(as_rows(voted), expected, atol=1e-4)
    plain = vote_on([own, other], [same_classes(2), [ClassMap([5, 7], 1.0), ClassMap()]], SIZE, power=1)
    expected = [[500, 500, 600, 600, 0.8, 1], [0, 0, 100, 108, 0.7, 0], [200, 200, 300, 300, 0.2, 0]]
    np.testing.assert_allclose(as_rows(plain), expected, atol=1e-4)


def test_scores_and_edges_are_mapped_and_stay_in_the_image():
    maps = [[ClassMap([0], 0.3, slope=2, bias=np.log(4), edges=(-0.5, 0, 0.1, 0))]]
    voted = vote_on([found([20, 0, 120, 50, 0.5, 0])], maps, SIZE)
    np.testing.assert_allclose(as_rows(voted), [[0, 0, 130, 50, 0.8, 0]], atol=1e-4)
    assert not len(vote_on([found(), found()], [maps[0]] * 2, SIZE).scores)


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_members_does_not_matter_and_a_copy_changes_nothing(seed):
    rng = np.random.default_rng(seed)

    def guesses():
        corners = rng.uniform(0, 100, (30, 2))
        return Detections(np.hstack([corners, corners + 40]), rng.random(30), rng.integers(0, 2, 30))

    first, second, maps = guesses(), guesses(), [same_classes(2)] * 2
    np.testing.assert_allclose(
        *(as_rows(vote_on(pair, maps, SIZE)) for pair in ([first, second], [second, first])), atol=1e-4
    )
    np.testing.assert_allclose(
        as_rows(vote_on([first] * 2, maps, SIZE)), as_rows(vote_on([first], maps[:1], SIZE)), atol=1e-4
    )


def test_the_source_decides_classes_edges_scores_and_weight():
    """The detector calls a vehicle "car" or "truck", draws it a quarter too short, is shy, and cannot see cells."""
    rng, images, guesses = np.random.default_rng(0), [], []
    for _ in range(40):
        boxes = np.array([[0.0, 0, 100, 100], [200, 0, 300, 100], [400, 0, 500, 100]])
        images.append(ImageRecord("", "", *SIZE, boxes, np.array([0, 0, 1]), np.zeros(3, bool)))
        right = [[0, 0, 100, 75, rng.uniform(0.2, 0.3), 1], [200, 0, 300, 75, rng.uniform(0.2, 0.3), 2]]
        wrong = [[0, 500, 90, 590, rng.uniform(0.01, 0.05), 1], [600, 600, 700, 700, 0.9, 0], [0, 0, 100, 75, 0.1, 0]]
        guesses.append(found(*right, *wrong))
    vehicle, cell, rare = calibrate(images, ["vehicle", "cell", "rare"], guesses, ["kite", "car", "truck", "Cell"])
    assert sorted(vehicle.map.sources) == [1, 2] and vehicle.ap50 == pytest.approx(100) and vehicle.map.weight == 1
    assert vehicle.map.edges == pytest.approx([0, 0, 0, 1 / 3 - 0.03])
    scores = vote_on(guesses[:1], [[vehicle.map]], SIZE).scores
    assert scores[1] > 0.8 and scores[2] < 0.2
    assert (cell.ap50, cell.map.weight, rare.ap50, rare.map.weight) == (0, 0, None, 0)


def test_a_member_that_is_blind_on_the_target_loses_its_vote():
    def member(*scores):
        boxes = found(*([100 * n, 0, 100 * n + 50, 50, score, 0] for n, score in enumerate(scores)))
        return Member("", lambda piece: boxes, same_classes(1))

    pieces = [Piece(np.zeros((*SIZE, 3), np.uint8))] * 16
    lead, seeing, blind = weighed([member(0.9, 0.9), member(0.8, 0.7), member(0.05)], pieces)
    assert lead.maps[0].weight == seeing.maps[0].weight == 1 and not has_a_vote(blind)
    assert 0 < weighed([member(), member(0.9, 0.9)], pieces)[0].maps[0].weight < 0.1


def test_an_overconfident_students_scores_become_its_precision_and_it_keeps_its_classes():
    corners = np.arange(200.0)[:, None] * 4 + [0, 0, 3, 3]
    record = ImageRecord("", "", *SIZE, corners[::2], np.zeros(100, int), np.zeros(100, bool))
    half_wrong = Detections(corners, np.full(200, 0.95), np.zeros(200, int))
    fitted, unseen = calibrate_own([record], 2, [half_wrong])
    assert vote_on([half_wrong], [[fitted, unseen]], SIZE).scores == pytest.approx(0.5, abs=0.02)
    assert fitted.sources == [0] and 0.2 <= fitted.weight < 1 and unseen == same_classes(2)[1]
