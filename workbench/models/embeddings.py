"""Sentence embeddings from a small local model."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from workbench.errors import WorkbenchError
from workbench.wording import quote, tell

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_MAX_TOKENS = 256
_BATCH = 32
_loading = threading.Lock()


def embed(texts: str | Iterable[str]) -> NDArray[np.float32]:
    """One unit-length row for each text, so that a dot product is a cosine similarity.

    The model (MiniLM, English, 90 MB) is downloaded on first use. It reads a text's first 256 tokens.

    >>> refund, money_back = embed(["I want a refund.", "Give me my money back."])
    >>> bool(refund @ money_back > 0.5)
    True
    """
    import numpy as np

    listed = _listed(texts)
    rows = np.empty((len(listed), DIMENSIONS), np.float32)
    # A batch is padded to its longest text, so texts of like length go together.
    order = sorted(range(len(listed)), key=lambda index: len(listed[index]))
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        rows[batch] = _embed_batch([listed[index] for index in batch])
    return rows


def _listed(texts: object) -> list[str]:
    listed: list[Any] = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise WorkbenchError(f"embed takes texts, and item {index} is {quote(text)}. Drop it or make it a string.")
    # The tokenizer refuses half of a surrogate pair.
    return [text.encode(errors="replace").decode() for text in listed]


def _embed_batch(texts: list[str]) -> Any:
    import numpy as np

    with _loading:
        tokenizer, session = _model()
    encoded = tokenizer.encode_batch(texts)
    ids = np.array([text.ids for text in encoded], np.int64)
    mask = np.array([text.attention_mask for text in encoded], np.int64)
    tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
    pooled = (tokens * mask[:, :, None]).sum(axis=1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


@cache
def _model() -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    weights = _fetch("onnx/model.onnx")
    tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
    tokenizer.enable_truncation(_MAX_TOKENS)
    tokenizer.enable_padding()
    return tokenizer, InferenceSession(weights, providers=["CPUExecutionProvider"])


def _fetch(file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(MODEL, file), str):
        return cached
    tell(f"Downloading {file} of the embedding model {MODEL}. This happens once.")
    try:
        return hf_hub_download(MODEL, file)
    except Exception as error:  # The hub's client, its HTTP library and the disk share no narrower base.
        raise WorkbenchError(
            f"Could not download {file} of the embedding model {MODEL} ({error}). Check the connection and try again, "
            "or set HF_HOME to a Hugging Face cache that holds the model."
        ) from error
