import numpy as np
from PIL import Image


def write_cityscapes(root, count=2, size=(128, 64)):
    """The official layout, with a car and a person in each image."""
    rng = np.random.default_rng(0)
    for split, city in (("train", "aachen"), ("val", "lindau")):
        for number in range(count):
            ids = np.zeros(size[::-1], np.uint16)
            ids[10:40, 20:60], ids[20:60, 80:100] = 26000, 24000
            files = {("gtFine", "gtFine_instanceIds"): ids}
            for place in (("leftImg8bit",) * 2, ("leftImg8bit_foggy", "leftImg8bit_foggy_beta_0.02")):
                files[place] = rng.integers(0, 256, (*ids.shape, 3), dtype=np.uint8)
            for (folder, ending), pixels in files.items():
                path = root / folder / split / city / f"{city}_{number:06}_000019_{ending}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(path)
