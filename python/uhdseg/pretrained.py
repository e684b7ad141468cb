"""Loads pretrained models, from huggingface.co or a folder, for the features that come as extras."""

from importlib import import_module
from pathlib import Path
from typing import Any

from uhdseg import threads
from uhdseg.errors import InputError


def load_model(kind: str, source: str, *, purpose: str, extra: str) -> Any:
    """A model of a class of `transformers`, ready for inference."""
    try:
        torch, transformers = import_module("torch"), import_module("transformers")
    except ImportError:
        raise InputError(f"{purpose} needs a model. Install it with: pip install 'uhdseg[{extra}]'") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(threads.budget())
    try:
        model, loading = getattr(transformers, kind).from_pretrained(
            source, use_safetensors=True, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise ValueError("Its weights are those of another kind of model.")
    except (OSError, ValueError, RuntimeError) as error:
        raise unloadable(source, error) from None
    return model.requires_grad_(False)


def fastest_type() -> Any:
    """bfloat16 is three times as fast where the processor has it, and many times slower where it does not."""
    torch = import_module("torch")
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def unloadable(source: str, error: Exception) -> InputError:
    remedy = "Check its files." if Path(source).is_dir() else "Check the name and the network, or give a folder."
    return InputError(f"Cannot load the model {source}: {str(error).splitlines()[0]} {remedy}")
