"""Where tensors live."""

import re

import torch

from pdeloom.errors import InputError


def find_device(name: str) -> torch.device:
    """`auto` is the GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"There is no device '{name}'. Use auto, cpu, cuda, or cuda:1 and so on.")
    device, count = torch.device(name), torch.cuda.device_count()
    if device.type == "cuda" and (device.index or 0) >= count:
        raise InputError(f"There is no device '{name}': torch finds {count} CUDA devices here.")
    return device
