import pytest
from formats.label_trees import coco, contents, photo, voc, write

from mmda.errors import InputError
from mmda.formats import count_boxes, match_classes, read_labels


@pytest.fixture
def read(tmp_path):
    def read(*names, declared=True, **options):
        photo(tmp_path / "a.jpg")
        if declared:
            boxes = [(0, name, [x, 0, 5, 5]) for x, name in enumerate(names)]
            return read_labels(write(tmp_path / "x.json", coco(boxes, classes=names)), **options)
        return read_labels(
            write(tmp_path / "a.xml", voc([(name, x, 0, 5, 5) for x, name in enumerate(names)])), **options
        )

    return read


def test_aliases_merge_and_classes_order(read):
    labels = read("van", "dog", "car", "bus", aliases={"van": "car", "absent": "x"}, classes=["bus", "car"])
    assert labels.classes == ["bus", "car"]
    assert [box[:2] for box in contents(labels)["a.jpg"]] == [("car", 0), ("car", 2), ("bus", 3)]
    assert labels.changes == {"dropped_other_class": 1}


def test_a_listed_class_must_be_plausible(read):
    with pytest.raises(InputError, match=r"(?s)no class bus.*car, dog.*car, bus"):
        read("car", "dog", classes=["car", "bus"])
    assert count_boxes(read("car", "dog", declared=False, classes=["car", "bus"])) == {"car": 1, "bus": 0}
    for wrong in ("Motorbike", "motorbke", "motorcycle"):
        with pytest.raises(InputError, match=f"no class {wrong}"):
            read("car", "motorbike", declared=False, classes=["car", wrong])


def test_names_that_look_the_same_are_one_class(read):
    assert count_boxes(read("cafe\u0301\xa0sign", "caf\xe9 sign ", declared=False)) == {"caf\xe9 sign": 2}


def test_matching_is_by_name(read):
    labels = match_classes(read("person", "vehicle"), ["vehicle", "cyclist", "person"])
    assert labels.images[0].labels.tolist() == [2, 0]
    assert match_classes(read("car", "person"), ["car"]).changes == {"dropped_other_class": 1}


def test_a_possible_naming_mismatch_is_refused(read):
    with pytest.raises(InputError, match=r"(?s)car, Auto.*car, van.*--alias OLD=NEW.*--classes"):
        match_classes(read("car", "Auto"), ["car", "van"])
    assert match_classes(read("car", "Auto"), ["car", "van"], drop_others=True).classes == ["car", "van"]
    with pytest.raises(InputError, match="motorbike"):
        match_classes(read("car", "motorbike"), ["car", "motorcycle"], drop_others=True)
