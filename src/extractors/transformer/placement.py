"""The placement of a model's weights on devices, decided from its config before any download."""

from typing import Any, NamedTuple

import torch

from ...compute.memory import format_gigabytes, get_available_memory
from ...core.errors import ObjectloreError

# The rest of a device's free memory is for the activations.
_WEIGHT_MEMORY_PROPORTION = 0.9


class ModelSize(NamedTuple):
    """A model's parameter count, and the bytes that its weights take."""

    parameter_count: int
    byte_count: int


def estimate_model_size(empty_model: Any, dtype: str, quantisation: dict[str, Any] | None) -> ModelSize:
    """Return the size of `empty_model`, which has no weights yet. Quantisation does not affect embeddings."""
    parameter_count, bytes_per_parameter = empty_model.num_parameters(), getattr(torch, dtype).itemsize
    if not quantisation:
        return ModelSize(parameter_count, parameter_count * bytes_per_parameter)
    is_8_bit = quantisation.get("load_in_8bit") or "fp8" in str(quantisation.get("quant_method"))
    # The default is the smallest common bit width, so that no model that fits is rejected.
    bits = quantisation.get("bits") or (8 if is_8_bit else 4)
    quantised_count = empty_model.num_parameters(exclude_embeddings=True)
    byte_count = quantised_count * bits / 8 + (parameter_count - quantised_count) * bytes_per_parameter
    return ModelSize(parameter_count, int(byte_count))


def choose_device_options(
    name: str, size: ModelSize, dtype: str, device: torch.device, allow_offload: bool
) -> dict[str, Any]:
    """Return the `from_pretrained` arguments that place a model of `size` on `device`.

    With `allow_offload`, weights that exceed one GPU go to the others and to CPU memory. Raises
    `ObjectloreError`, which names the model as `name`, if it does not fit.
    """
    capacity = _get_weight_capacity(device)
    if size.byte_count <= capacity:
        return {"device_map": {"": device}}
    location = "the CPU" if device.type == "cpu" else str(device)
    if allow_offload and device.type == "cuda":
        gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
        capacities: dict[int | str, int] = {gpu.index: _get_weight_capacity(gpu) for gpu in gpus}
        capacities["cpu"] = _get_weight_capacity(torch.device("cpu"))
        capacity, location = sum(capacities.values()), "the GPUs and the CPU together"
        if size.byte_count <= capacity:
            return {"device_map": "auto", "max_memory": capacities}
    remedies = ["a quantised checkpoint", "a machine with more memory", "a server and model=chat"]
    if dtype == "float32" and size.byte_count / 2 <= capacity:
        remedies.insert(0, f"model.dtype=bfloat16 ({format_gigabytes(size.byte_count / 2)})")
    raise ObjectloreError(
        f"{name} has {size.parameter_count / 1e9:,.2f} billion parameters, which take "
        f"{format_gigabytes(size.byte_count)} in {dtype}, and there is room for {format_gigabytes(capacity)} "
        f"on {location}. Use {', '.join(remedies[:-1])}, or {remedies[-1]}."
    )


def _get_weight_capacity(device: torch.device) -> int:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else get_available_memory()
    return int(_WEIGHT_MEMORY_PROPORTION * free)
