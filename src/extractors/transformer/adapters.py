"""A PEFT adapter, merged into the weights that it was trained on."""

import warnings
from collections import Counter
from copy import deepcopy
from typing import Any

from ...core.errors import ObjectloreError


def merge_adapter(model: Any, name: str, directory: str) -> Any:
    """Merge the PEFT adapter in `directory` into the weights of `model`, and return `model`.

    Raises `ObjectloreError`, which names the adapter as `name`, if it cannot be merged or does not fit.
    """
    import peft

    config: Any = peft.PeftConfig.from_pretrained(directory)
    is_activated_by_tokens = getattr(config, "alora_invocation_tokens", None)
    if config.is_prompt_learning or config.is_adaption_prompt or is_activated_by_tokens:
        raise ObjectloreError(
            f"The {config.peft_type.value} adapter in {name} cannot be merged into the weights. "
            "Only those that can, such as LoRA and IA3, are read."
        )
    # It may have been trained on the body alone, and its keys then start there.
    trained_class = (config.auto_mapping or {}).get("base_model_class")
    is_on_body = config.task_type == "FEATURE_EXTRACTION" or trained_class == type(model.base_model).__name__
    config.task_type = None
    with warnings.catch_warnings(action="ignore"):
        wrapped = peft.PeftModel(model.base_model if is_on_body else model, config)
        report = wrapped.load_adapter(directory, "default", torch_device="cpu")
        unexpected_keys = [key for key in report.unexpected_keys if config.peft_type.value.lower() in key]
        if mismatched_keys := [*report.missing_keys, *unexpected_keys]:
            raise ObjectloreError(
                f"The adapter in {name} does not fit its base model, at {mismatched_keys[0]}. "
                "Merge it with peft's merge_and_unload(), and save the whole model."
            )
        _untie_adapted_weights(model)
        wrapped.merge_and_unload()
    return model


def _untie_adapted_weights(model: Any) -> None:
    """The embeddings and the head may be one tensor. Merging into either must leave the other as it is."""
    uses = Counter(id(weight) for _, weight in model.named_parameters(remove_duplicate=False))
    for module in model.modules():
        weight = getattr(getattr(module, "base_layer", None), "weight", None)
        if weight is not None and uses[id(weight)] > 1:
            module.base_layer.weight = deepcopy(weight)
