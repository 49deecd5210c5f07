"""Llama weights in safetensors, to CTranslate2's int8 format. CTranslate2's own converter needs torch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from numpy.typing import NDArray
from tokenizers import Tokenizer

from llmhist.providers.local.description import FILES, Architecture, Unsupported, read_description
from llmhist.providers.model import Reply

_LABEL = "Converting the model"


def convert(original: Path, converted: Path, reply: Reply) -> None:
    """Write the engine's files to `converted/engine`, and the model's own small files beside that."""
    architecture = read_description(original).architecture
    reply.progress(_LABEL, 0, None)
    try:
        spec = _spec(architecture, _Weights(original))
        spec.register_vocabulary(_vocabulary(original, architecture.vocab_size))
        spec.validate()
    except (ValueError, safetensors.SafetensorError) as error:
        raise Unsupported(f"its files are damaged ({error})") from None
    spec.optimize(quantization="int8")
    (converted / "engine").mkdir(parents=True)
    spec.save(str(converted / "engine"))
    for name in FILES:
        if (original / name).exists():
            shutil.copyfile(original / name, converted / name)
    reply.progress(_LABEL, 1, 1)


class _Weights:
    def __init__(self, folder: Path) -> None:
        self._tensors: dict[str, Any] = {}
        for file in folder.glob("model*.safetensors"):
            self._tensors.update(safetensors.deserialize(file.read_bytes()))  # type: ignore[no-untyped-call]

    def __contains__(self, name: str) -> bool:
        return f"{name}.weight" in self._tensors

    def take(self, name: str) -> NDArray[np.float32]:
        """Hand a tensor over, so that the model is never in memory twice."""
        match self._tensors.pop(f"{name}.weight", None):
            case {"dtype": "BF16", "data": data, "shape": shape}:
                # numpy has no bfloat16, which is the upper half of a float32.
                return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
            case {"dtype": "F16" | "F32" as kind, "data": data, "shape": shape}:
                return np.frombuffer(data, "<f2" if kind == "F16" else "<f4").astype(np.float32).reshape(shape)
        raise Unsupported(f"it has no safetensors file with {name}.weight in floating point")


def _spec(architecture: Architecture, weights: _Weights) -> Any:
    spec = TransformerDecoderModelSpec.from_config(
        architecture.num_hidden_layers,
        architecture.num_attention_heads,
        num_heads_kv=architecture.num_key_value_heads,
        head_dim=architecture.head_dim,
        activation=Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=(architecture.rope_parameters or architecture).rope_theta,
    )
    spec.config.layer_norm_epsilon = architecture.rms_norm_eps
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = weights.take("model.embed_tokens")
    decoder.projection.weight = weights.take("lm_head") if "lm_head" in weights else decoder.embeddings.weight
    decoder.layer_norm.gamma = weights.take("model.norm")
    for index, layer in enumerate(decoder.layer):
        _fill_layer(layer, weights, f"model.layers.{index}")
    return spec


def _fill_layer(layer: Any, weights: _Weights, name: str) -> None:
    attention, feed_forward = layer.self_attention, layer.ffn
    attention.layer_norm.gamma = weights.take(f"{name}.input_layernorm")
    attention.linear[0].weight = np.concatenate([weights.take(f"{name}.self_attn.{part}_proj") for part in "qkv"])
    attention.linear[1].weight = weights.take(f"{name}.self_attn.o_proj")
    feed_forward.layer_norm.gamma = weights.take(f"{name}.post_attention_layernorm")
    feed_forward.linear_0.weight = weights.take(f"{name}.mlp.gate_proj")
    feed_forward.linear_0_noact.weight = weights.take(f"{name}.mlp.up_proj")
    feed_forward.linear_1.weight = weights.take(f"{name}.mlp.down_proj")


def _vocabulary(folder: Path, size: int) -> list[str]:
    if not (folder / "tokenizer.json").exists():
        raise Unsupported("it has no tokenizer.json")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    return [tokenizer.id_to_token(index) or f"<unused {index}>" for index in range(size)]
