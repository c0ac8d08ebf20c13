"""MMEngine's launchers select a GPU, so they fail on a machine without one."""

import torch
from mmengine.dist import init_dist, is_distributed

from mmda.errors import InputError


def join_process_group(launcher: str) -> None:
    if launcher == "none" or is_distributed():
        return
    if torch.cuda.is_available():
        init_dist(launcher, backend="nccl")
    elif launcher == "pytorch":
        torch.distributed.init_process_group("gloo")
    else:
        raise InputError(f"The {launcher} launcher needs GPUs. On CPUs, use tools/dist_train.sh.")
