"""The multilingual encoder, which says how near two short phrases are in meaning. It runs on this machine."""

import os
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh128

from fairrank.arrays.types import Array
from fairrank.errors import UsageError
from fairrank.locations import absolute
from fairrank.progress import say, showing

WEIGHTS = "model.safetensors"
"""The one format of weights that holds no code."""
DOWNLOADED = ["*.json", "*.model", "*.txt", WEIGHTS, f"*/{WEIGHTS}"]
WAYS_ON = (
    "There are two ways on. Save the model in a folder, and name that as the encoder (matching.encoder, or --encoder "
    "for `match`). Or match by words alone (matching.encoder: null, or --encoder none), which finds fewer skills in "
    "résumés in other languages."
)
MOST_REMEMBERED = 50_000
"""Phrases whose vectors a process keeps. Those of both kinds take 300 MB."""
BATCH = 128


class EncoderId(NamedTuple):
    """Which encoder a model was trained with. It is stored with the model."""

    name: str
    """A name on the model hub, or a folder."""
    revision: str | None
    """The hub's commit."""
    digest: str
    """Of the weights."""


def find(name: str, revision: str | None = None) -> EncoderId:
    """Identifies the encoder in a folder or on the hub, and downloads it unless this machine has it."""
    if Path(name).expanduser().is_dir():
        name = absolute(name)
    folder = _folder(name, revision)
    digest = xxh128()
    with (folder / WEIGHTS).open("rb") as weights:
        while block := weights.read(1 << 24):
            digest.update(block)
    return EncoderId(name, None if Path(name).is_dir() else folder.name, digest.hexdigest())


def find_again(trained: EncoderId, other_name: str | None = None) -> EncoderId:
    """Finds the encoder that a model was trained with, perhaps in another place. Other weights are refused."""
    encoder = find(other_name) if other_name else find(trained.name, trained.revision)
    if encoder.digest != trained.digest:
        raise UsageError(
            f"The encoder {encoder.name} has other weights than the one that the model was trained with. "
            "Name a folder that holds those in matching.encoder, or train again."
        )
    return encoder


def _folder(name: str, revision: str | None) -> Path:
    folder = Path(name) if Path(name).is_dir() else _from_hub(name, revision)
    if not (folder / WEIGHTS).is_file():
        raise UsageError(f"The encoder {name} has no file {WEIGHTS}. {WAYS_ON}")
    return folder


@showing("encoder")
def _from_hub(name: str, revision: str | None) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, WEIGHTS, revision=revision)
        if isinstance(cached, str):
            return Path(cached).parent
        say(f"  Downloading the encoder {name} from the model hub")
        return Path(snapshot_download(name, revision=revision, allow_patterns=DOWNLOADED))
    except Exception as error:  # The hub's client has errors of many kinds, with no common base.
        raise UsageError(
            f"The encoder {name} is no folder, and could not be had from the model hub ({type(error).__name__}). "
            f"{WAYS_ON}"
        ) from None


class Encoder:
    """Turns phrases into vectors of length 1, each once. The model is loaded when the first phrase needs it."""

    def __init__(self, identity: EncoderId) -> None:
        self._identity = identity
        self._vectors: dict[str, Array] = {}
        self._rough_vectors: dict[str, Array] = {}
        self._lock = Lock()

    def vectors(self, phrases: Iterable[str]) -> dict[str, Array]:
        return self._remembered(phrases, self._vectors, self._encode)

    def rough_vectors(self, phrases: Iterable[str]) -> dict[str, Array]:
        """The mean of what the model stores for each phrase's tokens. No layer is run, so it costs next to nothing."""
        return self._remembered(phrases, self._rough_vectors, self._look_up)

    def _remembered(
        self, phrases: Iterable[str], known: dict[str, Array], work: Callable[[list[str]], Array]
    ) -> dict[str, Array]:
        wanted = set(phrases)
        with self._lock:
            if len(known) > MOST_REMEMBERED:
                known.clear()
            if new := sorted(wanted - known.keys()):
                known.update(zip(new, work(new), strict=True))
            return {phrase: known[phrase] for phrase in wanted}

    @cached_property
    def _model(self) -> Any:
        model = load(self._identity)
        _multiply_with_onednn(model)
        return model

    def _encode(self, phrases: list[str]) -> Array:
        # In a batch of one length nothing is padded, which would be a third of the work.
        lengths = np.array(list(map(len, self._tokens(phrases))))
        vectors: dict[int, Array] = {}
        for length in np.unique(lengths):
            places = np.flatnonzero(lengths == length).tolist()
            batch = [phrases[place] for place in places]
            encoded = self._model.encode(batch, batch_size=BATCH, normalize_embeddings=True, show_progress_bar=False)
            vectors.update(zip(places, encoded, strict=True))
        return np.array([vectors[place] for place in range(len(phrases))], np.float32)

    def _tokens(self, phrases: list[str]) -> list[list[int]]:
        return self._model.tokenizer(phrases, add_special_tokens=False, truncation=True)["input_ids"]

    def _look_up(self, phrases: list[str]) -> Array:
        stored = self._model[0].auto_model.get_input_embeddings().weight.detach().numpy()
        sums = np.array([stored[its_tokens].sum(axis=0) for its_tokens in self._tokens(phrases)])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-9)


def load(identity: EncoderId) -> Any:
    """Imports the library and loads the model, which takes several seconds."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    folder = _folder(identity.name, identity.revision)
    try:
        model = SentenceTransformer(
            str(folder),
            device="cpu",
            local_files_only=True,
            trust_remote_code=False,
            model_kwargs={"use_safetensors": True},
        )
    except Exception as error:
        raise UsageError(
            f"The encoder {identity.name} could not be loaded ({type(error).__name__}). {WAYS_ON}"
        ) from None
    if not hasattr(model[0], "auto_model"):
        raise UsageError(f"The encoder {identity.name} is no transformer. {WAYS_ON}")
    return model


def _multiply_with_onednn(model: Any) -> None:
    """Has the model's linear layers use oneDNN. On AMD's processors, torch's default library takes twice as long."""
    import torch

    if not torch.backends.mkldnn.is_available():
        return
    for layer in model.modules():
        # For shorter floats, oneDNN needs instructions that many processors lack.
        if isinstance(layer, torch.nn.Linear) and layer.weight.dtype == torch.float32:
            layer.register_forward_pre_hook(lambda _layer, inputs: inputs[0].to_mkldnn())
            layer.register_forward_hook(lambda _layer, _inputs, output: output.to_dense())


@cache
def encoder_of(identity: EncoderId) -> Encoder:
    """This process's one encoder of that identity."""
    return Encoder(identity)
