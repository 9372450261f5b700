"""Selecting the device that torch computes on."""

import torch

from ..core.errors import ObjectloreError


def select_device(name: str) -> torch.device:
    """Return the device called `name`, where `auto` is the first available of CUDA, MPS and the CPU.

    Raises `ObjectloreError` if that device is not available.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ObjectloreError(f"device={name} is not available here. Use device=auto or cpu.") from error
