"""An OWL-ViT from the hub or from a folder, with class names turned into its queries."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mmda.errors import InputError
from mmda.models.detectors.open_vocabulary import TEXT_PARTS
from mmda.models.detectors.transformers.network import plain_config
from mmda.models.weights.transformers_files import model_folder, pixel_settings, quiet_library

MODEL_TYPE = "owlvit"
TOKENIZER = ("vocab.json", "merges.txt")
PROMPT = "a photo of a {}"


def read_owlvit(name: str, classes: Sequence[str]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Its settings and weights."""
    folder = model_folder(name, TOKENIZER)
    import transformers

    try:
        with quiet_library():
            loaded: Any = transformers.OwlViTForObjectDetection.from_pretrained(
                folder, local_files_only=True, output_loading_info=True, dtype="float32"
            )
            processor = transformers.OwlViTImageProcessor.from_pretrained(folder, local_files_only=True)
            tokenizer = transformers.CLIPTokenizer.from_pretrained(folder, local_files_only=True)
    except Exception as error:  # the library has no one type for a bad folder
        raise InputError(f"{name} is damaged, or transformers cannot load it: {error}") from error
    network, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} is not a whole detector: {missing[0]} is missing.")
    text = network.config.text_config
    if len(tokenizer) < text.vocab_size:  # without its files, the library makes an empty one
        raise InputError(f"{name} has no tokenizer: it needs {' and '.join(TOKENIZER)}, or tokenizer.json.")
    prompts = [PROMPT.format(own.replace("_", " ")) for own in classes]
    words = tokenizer(prompts, padding=True, truncation=True, max_length=text.max_position_embeddings)
    with torch.no_grad():
        queries = network.owlvit.get_text_features(**words.convert_to_tensors("pt")).pooler_output
    unused = tuple(f"owlvit.{part}" for part in TEXT_PARTS)
    state = {f"network.{key}": value for key, value in network.state_dict().items() if not key.startswith(unused)}
    spec = {
        "type": "OpenVocabularyDetector",
        "vision": plain_config(network.config.vision_config.to_dict()),
        "width": text.hidden_size,
        "num_classes": len(classes),
        "data_preprocessor": pixel_settings(processor, MODEL_TYPE, name) | {"pad_size_divisor": 1},
    }
    return spec, state | {"queries": queries}
