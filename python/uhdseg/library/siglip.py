"""Scores pictures against any words with a SigLIP model (Zhai et al., 2023)."""

from functools import lru_cache
from importlib import import_module

import cv2
import numpy as np

from uhdseg.library.sampling import Pictures
from uhdseg.library.sketches import Floats
from uhdseg.pretrained import fastest_type, load_model, unloadable


class WordScorer:
    def __init__(self, model: str, words: tuple[str, ...]) -> None:
        network = load_model("SiglipModel", model, purpose="Describing videos in words", extra="siglip")
        import torch

        self._dtype = fastest_type()
        try:
            tokenizer = import_module("transformers").AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise unloadable(model, error) from None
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
