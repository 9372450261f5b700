"""What a checkpoint's config says about its direction, its head and the part of it that reads text."""

import inspect
from typing import Any

import transformers
from transformers.models.auto import modeling_auto

_MASKED, _CAUSAL, _MULTIMODAL = "AutoModelForMaskedLM", "AutoModelForCausalLM", "AutoModelForImageTextToText"
_SEQ2SEQ, _ENCODER, _BODY = "AutoModelForSeq2SeqLM", "AutoModelForTextEncoding", "AutoModel"
_DUAL_ENCODER = "AutoModelForZeroShotImageClassification"
_FAMILIES: dict[str, Any] = {
    _MASKED: modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    _CAUSAL: modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    _MULTIMODAL: modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    _SEQ2SEQ: modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
    _ENCODER: modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES,
    _BODY: modeling_auto.MODEL_MAPPING_NAMES,
    _DUAL_ENCODER: modeling_auto.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING_NAMES,
}
_HEADS = (
    "ForMaskedLM",
    "ForCausalLM",
    "ForConditionalGeneration",
    "LMHeadModel",
    "DoubleHeadsModel",
    "MTModel",
)


def _supports_auto_class(config: Any, auto_class: str) -> bool:
    return config.model_type in _FAMILIES[auto_class] or auto_class in getattr(config, "auto_map", {})


def _is_saved_as(config: Any, *endings: str) -> bool:
    return any(name.endswith(endings) for name in config.architectures or ())


def get_text_config(config: Any) -> Any:
    """Return the config of the part of the model that produces the vectors."""
    return (getattr(config, "encoder", config) if config.is_encoder_decoder else config).get_text_config()


def supports_text_only(config: Any) -> bool:
    """Return whether the model of `config` runs without audio or images."""
    if name := _FAMILIES[_MULTIMODAL].get(config.model_type):
        parameters = inspect.signature(getattr(transformers, name).forward).parameters
        image_parameter = parameters.get("pixel_values")
        if image_parameter and image_parameter.default is image_parameter.empty:
            return False
    if config.is_encoder_decoder and not _supports_auto_class(config, _SEQ2SEQ):
        return False
    return getattr(get_text_config(config), "num_hidden_layers", None) is not None


def is_text_tower(config: Any) -> bool:
    """Return whether the model was trained to match texts with images, as CLIP was."""
    whole_type = config.model_type.removesuffix("_text_model")
    return whole_type in _FAMILIES[_DUAL_ENCODER] and not _supports_auto_class(config, _MULTIMODAL)


def is_causal(config: Any) -> bool:
    """Return whether each token attends only to earlier ones."""
    if config.is_encoder_decoder:
        return False
    for subconfig in (config, config.get_text_config()):
        is_bidirectional = getattr(subconfig, "use_bidirectional_attention", None) in (True, "all")
        if is_bidirectional or getattr(subconfig, "is_causal", None) is False:
            return False
    if _supports_auto_class(config, _MASKED):
        is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
        return bool(is_decoder) and _supports_auto_class(config, _CAUSAL)
    # XLNet is listed as causal, but it attends both ways unless it is given a permutation.
    is_listed = _supports_auto_class(config, _CAUSAL) or _supports_auto_class(config, _MULTIMODAL)
    return is_listed and config.model_type != "xlnet"


def find_head_class(config: Any) -> str | None:
    """Return the name of the auto class that loads the language-model head, or None if none was saved."""
    # ELECTRA's pre-training model is the discriminator.
    heads = _HEADS if config.model_type == "electra" else (*_HEADS, "ForPreTraining")
    if config.architectures and not _is_saved_as(config, *heads):
        return None
    if config.is_encoder_decoder:
        return _SEQ2SEQ
    classes = (_CAUSAL, _MULTIMODAL) if is_causal(config) else (_MASKED,)
    return next((name for name in classes if _supports_auto_class(config, name)), None)


def find_model_class(config: Any) -> Any:
    """Return the transformers class that loads all usable parts of the checkpoint."""
    name = find_head_class(config) or _BODY
    if name == _BODY and _is_saved_as(config, "EncoderModel") and _supports_auto_class(config, _ENCODER):
        name = _ENCODER
    elif name == _BODY and not _supports_auto_class(config, _BODY) and config.architectures:
        name = config.architectures[0]
    return getattr(transformers, name, transformers.AutoModel)


def get_text_body(model: Any) -> Any:
    """Return the module of `model` that maps tokens to vectors."""
    if is_text_tower(model.config):
        return getattr(model, "text_model", model)
    return model.get_encoder() if model.config.is_encoder_decoder else model.base_model
