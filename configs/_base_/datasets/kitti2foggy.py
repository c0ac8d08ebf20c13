data = dict(
    root="data/streets",
    source=dict(
        train=dict(labels="kitti_train.json", images="kitti/train"),
        val=dict(labels="kitti_val.json", images="kitti/val"),
    ),
    # The output of the benchmark's make_fog.py.
    target=dict(train=dict(images="foggy/train"), val=dict(labels="kitti_val.json", images="foggy/val")),
)
