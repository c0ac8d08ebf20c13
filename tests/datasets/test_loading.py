import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from mmda.datasets import DomainBatchSampler, DomainPairDataset, array_cache, image_cache
from mmda.datasets.array_cache import GIB
from mmda.datasets.batch import Sample, collate
from mmda.datasets.image_cache import ImageCache, Sized
from mmda.datasets.resize import Resize
from mmda.datasets.sampler import Draw
from mmda.formats import ImageRecord, LabelSet, read_images
from mmda.structures import PADDING


def batches(source=1, target=1, sizes=(12, 12), stop=12, **more):
    sizes = dict(zip(("source", "target"), sizes, strict=True))
    return list(DomainBatchSampler(source=source, target=target, sizes=sizes, seed=3, stop=stop, **more))


def images(drawn, domain):
    return [draw.image for batch in drawn for draw in batch[domain]]


def test_domains_and_epochs_shuffle_independently():
    source, target = (images(batches(stop=24), domain) for domain in ("source", "target"))
    assert sorted(source[:12]) == sorted(source[12:]) == sorted(target[:12]) == list(range(12))
    assert source != target and source[:12] != source[12:]


@pytest.mark.parametrize(("source", "target", "sizes"), [(1, 5, (12, 1)), (7, 1, (2, 3)), (2, 3, (4, 9))])
def test_any_ratio_uses_every_image_equally_over_the_ranks(source, target, sizes):
    drawn = [b for rank in range(2) for b in batches(source, target, sizes, stop=18, rank=rank, world_size=2)]
    for domain, count, size in (("source", source, sizes[0]), ("target", target, sizes[1])):
        assert Counter(images(drawn, domain)) == dict.fromkeys(range(size), 36 * count // size)


def test_a_late_start_gives_the_same_batches():
    assert batches(2, 3, start=7) == batches(2, 3)[7:]


def test_no_box_is_dropped_to_fit():
    samples = [
        Sample(np.ones((h, w, 3), np.uint8), np.ones((n, 4)), np.zeros(n)) for h, w, n in [(5, 70, 0), (40, 9, 300)]
    ]
    batch = collate(samples, 32)
    assert batch.images.shape == (2, 64, 96, 3) and batch.images.sum() == 3 * (5 * 70 + 40 * 9)
    assert (batch.truth.labels != PADDING).sum(1).tolist() == [0, 300]


def test_boxes_follow_resizing_and_flipping(tmp_path):
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[20:60, 10:50] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    record = ImageRecord(
        str(tmp_path / "a.png"),
        "a.png",
        200,
        100,
        np.array([[10.0, 20, 50, 60]]),
        np.array([0]),
        np.array([False]),
    )
    sets = {"source": LabelSet("coco", ["a"], [record])}
    dataset = DomainPairDataset(sets=sets, resize=Resize(100, 80), size_bucket=32, pipeline=[{"type": "SeededFlip"}])
    seen = set()
    for seed in range(8):
        sample = dataset.sample("source", Draw(0, (seed,)))
        y, x = np.nonzero(sample.image[..., 0] > 127)
        assert sample.boxes[0].tolist() == [x.min(), y.min(), x.max() + 1, y.max() + 1]
        seen.add(x.min())
    assert seen == {5, 75}


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setenv("MMDA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(array_cache, "KEEP_FREE", 0)
    (tmp_path / "photos").mkdir()
    for shade in range(6):
        Image.new("RGB", (20, 10), (shade,) * 3).save(tmp_path / "photos" / f"{shade}.bmp")
    return [Sized(record, Resize(10, 10)) for record in read_images(tmp_path / "photos").images]


def shades(cache, records):
    return [int(cache.read(record).mean()) for record in records]


def test_cache_skips_decoding_but_notices_changes_and_damage(photos, monkeypatch):
    cache, decoded, load = ImageCache(photos, 1), [], image_cache.load_image
    assert shades(cache, photos) == list(range(6))
    monkeypatch.setattr(image_cache, "load_image", lambda path: decoded.append(path) or load(path))
    os.truncate(cache._entry(photos[1]), 7)
    Image.new("RGB", (20, 10), (9, 9, 9)).save(photos[0].path)
    os.utime(photos[0].path, (1, 1))
    assert shades(cache, photos) == [9, 1, 2, 3, 4, 5]
    assert decoded == [photos[0].path, photos[1].path]


def test_cache_keeps_its_bound_across_sets(photos):
    for records in (photos[:2], photos[2:]):
        cache = ImageCache(records, 500 / GIB)  # an entry has 150 bytes
        assert shades(cache, records) == [int(own.record.name[0]) for own in records]
    assert sum(entry.stat().st_size for entry in os.scandir(cache.folder)) == 450


def test_cache_deletes_only_its_own_files(photos, tmp_path):
    own = tmp_path / "cache/images" / ("a" * 32)
    own.parent.mkdir(parents=True)
    own.write_bytes(b"x" * 1000)
    ImageCache(photos, 500 / GIB)
    assert own.exists()


def test_reading_works_without_a_cache_folder(photos, monkeypatch):
    monkeypatch.setenv("MMDA_CACHE_DIR", photos[0].path)  # a file
    assert shades(ImageCache(photos, 1), photos) == list(range(6))
