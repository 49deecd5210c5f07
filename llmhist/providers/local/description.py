"""What a model's own files say about it, and whether the engine can run it."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from llmhist.errors import ProviderError

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


class Unsupported(ProviderError):
    def __init__(self, cause: object) -> None:
        super().__init__(
            f"the embedded engine can't run this model: {cause}\n"
            "It runs chat models of the plain Llama architecture, in safetensors; run any other through Ollama."
        )


class _Rope(msgspec.Struct):
    rope_theta: float
    rope_type: Literal["default"] = "default"


class Architecture(msgspec.Struct):
    """config.json. The types admit only what the conversion handles."""

    model_type: Literal["llama"]
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    vocab_size: int
    rms_norm_eps: float
    eos_token_id: int | list[int]
    num_key_value_heads: int | None = None
    head_dim: int | None = None
    rope_theta: float = 10000
    rope_parameters: _Rope | None = None
    rope_scaling: None = None
    quantization_config: None = None
    hidden_act: Literal["silu"] = "silu"
    attention_bias: bool = False
    mlp_bias: bool = False


class Description(msgspec.Struct):
    architecture: Architecture
    chat_template: str
    special_tokens: dict[str, str]


def read_description(folder: Path) -> Description:
    try:
        architecture = msgspec.json.decode((folder / "config.json").read_bytes(), type=Architecture)
        settings = msgspec.json.decode((folder / "tokenizer_config.json").read_bytes(), type=dict[str, Any])
    except FileNotFoundError as error:
        raise Unsupported(f"it has no {Path(error.filename).name}") from None
    except msgspec.DecodeError as error:
        raise Unsupported(error) from None
    template_file = folder / "chat_template.jinja"
    template = template_file.read_text("utf-8", "replace") if template_file.exists() else settings.get("chat_template")
    if not isinstance(template, str):
        raise Unsupported("it has no chat template")
    if architecture.attention_bias or architecture.mlp_bias:
        raise Unsupported("its layers have biases")
    return Description(
        architecture, template, {name: _token(settings.get(name)) for name in ("bos_token", "eos_token")}
    )


def _token(value: object) -> str:
    match value:
        case str(text) | {"content": str(text)}:
            return text
    return ""
