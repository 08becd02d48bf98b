"""A sentence embedding model, run through ONNX."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from waypost.errors import RefusedError, UnreachableError

_FILES = ("onnx/model.onnx", "tokenizer.json")
_MAX_TOKENS = 128
_AT_ONCE = 32


class Model:
    """A model from Hugging Face, or a folder laid out alike. A text's vector is the mean of its tokens'."""

    def __init__(self, name: str) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError:
            raise RefusedError(
                "Embeddings need the extra: install Waypost with `pip install '.[embeddings]'`."
            ) from None
        graph, vocabulary = (_file(name, file) for file in _FILES)
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=_MAX_TOKENS), None
        self._tokenizer = tokenizer.compile()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The vectors, of length one. Texts are grouped by their number of tokens, so none is padded."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]
        lengths = np.array(list(map(len, tokens)))
        order = np.argsort(lengths, kind="stable")
        parts = []
        for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
            for start in range(0, len(alike), _AT_ONCE):
                ids = np.array([tokens[at] for at in alike[start : start + _AT_ONCE]], np.int64)
                given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
                parts.append(self._session.run(None, inputs)[0].mean(axis=1))
        vectors: NDArray[np.float32] = np.concatenate(parts)[np.argsort(order)]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


@cache
def load_model(name: str) -> Model:
    return Model(name)


def _file(name: str, file: str) -> str:
    if Path(name).is_absolute():
        if not (Path(name) / file).is_file():
            raise RefusedError(f"The model folder {name} lacks {file}.")
        return str(Path(name) / file)
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    # A model that changed on the hub must not put its vectors among the older one's.
    if isinstance(cached := try_to_load_from_cache(name, file), str):
        return cached
    try:
        return hf_hub_download(name, file)
    except errors.LocalEntryNotFoundError:
        raise UnreachableError(
            f"The model {name} cannot be downloaded from Hugging Face. Try later, or name a folder as `embeddings`."
        ) from None
    except errors.HfHubHTTPError, errors.HFValidationError:
        raise RefusedError(f"Hugging Face has no model {name} with the file {file}. Check `embeddings`.") from None
