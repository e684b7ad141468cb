"""Scores pictures against any words with a SigLIP model (Zhai et al., 2023)."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np

from uhdseg import threads
from uhdseg.errors import InputError
from uhdseg.library.sampling import Pictures
from uhdseg.library.sketches import Floats


class WordScorer:
    def __init__(self, model: str, words: tuple[str, ...]) -> None:
        try:
            import torch

            transformers = import_module("transformers")
        except ImportError:
            raise InputError("Concept words need a model. Install it with: pip install 'uhdseg[siglip]'") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(threads.budget())
        # Three times as fast where the processor has it, and many times slower where it does not.
        self._dtype = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
            network, loading = transformers.SiglipModel.from_pretrained(
                model, use_safetensors=True, output_loading_info=True
            )
            if loading["missing_keys"]:
                raise ValueError("its weights are those of another kind of model")
        except (OSError, ValueError, RuntimeError) as error:
            remedy = "Check its files." if Path(model).is_dir() else "Check the name and the network, or give a folder."
            raise InputError(f"Cannot load the SigLIP model {model}: {str(error).splitlines()[0]} {remedy}") from None
        length = network.config.text_config.max_position_embeddings
        prompts = [f"this is a photo of {word.lower()}." for word in words]
        tokens = tokenizer(prompts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            texts = network.text_model(input_ids=tokens["input_ids"]).pooler_output
            self._texts = torch.nn.functional.normalize(texts) * network.logit_scale.exp()
        self._bias = network.logit_bias.item()
        self._side = network.config.vision_config.image_size
        self._vision = network.vision_model.to(self._dtype)

    def embed(self, pictures: Pictures) -> Floats:
        """A unit vector for each RGB picture."""
        import torch

        sized = np.array([cv2.resize(picture, (self._side, self._side)) for picture in pictures])
        pixels = (torch.from_numpy(sized).permute(0, 3, 1, 2) / 127.5 - 1).to(self._dtype)
        with torch.inference_mode():
            return torch.nn.functional.normalize(self._vision(pixel_values=pixels).pooler_output.float()).numpy()

    def logits(self, pictures: Pictures) -> Floats:
        """One row for each word, and one column for each picture."""
        return self._texts.numpy() @ self.embed(pictures).T + self._bias


@lru_cache(maxsize=1)
def word_scorer(model: str, words: tuple[str, ...]) -> WordScorer:
    """Loads the model once in each process."""
    return WordScorer(model, words)
