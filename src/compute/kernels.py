"""The kernel for float32 matrix products on the CPU.

PyTorch ships two on x86. Its default, MKL, is the faster on some processors. On others oneDNN, which is
equally accurate, is over twice as fast.
"""

import os
import platform
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
import xxhash
from filelock import FileLock

from ..core.errors import ObjectloreError
from ..core.files import write_bytes

KERNEL_VARIABLE = "OBJECTLORE_KERNEL"
_HAS_ONEDNN = (
    platform.machine() in ("x86_64", "AMD64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# oneDNN is selected only if it takes less than this proportion of the default kernel's time.
_MAX_TIME_RATIO = 0.9
# The default kernel computes a vocabulary's logits about a third faster in chunks of the weight's rows.
_MAX_UNSPLIT_ROWS, _CHUNK_ROWS = 24_000, 2048
_kernel = "torch"


def apply_linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """Return `x @ weight.T + bias`, computed by the selected kernel. It may record no gradient."""
    is_supported = x.is_cpu and x.dtype == weight.dtype == torch.float32 and x.numel() and weight.numel()
    if _kernel == "onednn" and is_supported:
        return _apply_onednn_linear(x, weight, bias)
    if is_supported and len(weight) > _MAX_UNSPLIT_ROWS:
        products = [torch.nn.functional.linear(x, rows) for rows in weight.split(_CHUNK_ROWS)]
        return torch.cat(products, -1) if bias is None else torch.cat(products, -1).add_(bias)
    return torch.nn.functional.linear(x, weight, bias)


def choose_kernel(cache_dir: Path) -> str:
    """Select the kernel that `apply_linear` uses, and return its name.

    `OBJECTLORE_KERNEL` overrides the choice that is cached under `cache_dir`. Raises `ObjectloreError` if its
    value is neither `torch` nor `onednn`.
    """
    global _kernel
    requested_kernel = os.environ.get(KERNEL_VARIABLE)
    if requested_kernel and requested_kernel not in ("torch", "onednn"):
        raise ObjectloreError(
            f"{KERNEL_VARIABLE}={requested_kernel} names no kernel. Use torch or onednn, or unset it."
        )
    _kernel = (requested_kernel or _load_or_measure_kernel(cache_dir)) if _HAS_ONEDNN else "torch"
    return _kernel


def _load_or_measure_kernel(cache_dir: Path) -> str:
    """The kernels round differently, so one measurement is cached and serves all jobs on a machine."""
    machine_key = repr((torch.__version__, sorted(torch.cpu.get_capabilities().items())))
    path = cache_dir.expanduser() / "kernels" / xxhash.xxh64_hexdigest(machine_key.encode())
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    write_bytes(path, _measure_fastest_kernel().encode())
        return path.read_text(errors="replace")
    except OSError:  # a cache that cannot be written
        return _measure_fastest_kernel()


@cache
def _measure_fastest_kernel() -> str:
    x, weight = torch.ones(256, 768), torch.ones(1536, 768)

    def time_product(product: Callable[..., torch.Tensor]) -> float:
        start_time = time.perf_counter()
        product(x, weight, None)
        return time.perf_counter() - start_time

    # The kernels alternate, so that other load on the machine affects both.
    products = torch.nn.functional.linear, _apply_onednn_linear
    rounds = [list(map(time_product, products)) for _ in range(10)]
    default_seconds, onednn_seconds = map(min, zip(*rounds, strict=True))
    return "onednn" if onednn_seconds < _MAX_TIME_RATIO * default_seconds else "torch"


def _apply_onednn_linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    bias = None if bias is None else bias.contiguous()  # oneDNN ignores its strides
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return product
