"""A record of finished work, which a later run replays. A checkpoint is one that lives on disk."""

import hashlib
import json
from collections.abc import Mapping, MutableMapping
from dataclasses import asdict, is_dataclass, replace
from typing import Any

import numpy as np

from mixfield.inference.problem import Problem
from mixfield.inference.settings import Compute, Search

Journal = MutableMapping[str, Any]
"""Values are JSON. Each key starts with a fingerprint of all that its value depends on."""


def _plain(part: Any) -> Any:
    if isinstance(part, np.ndarray):
        return [part.shape, hashlib.sha256(part.astype("<f8").tobytes()).hexdigest()]
    if isinstance(part, Compute):
        return asdict(replace(part, threads=None, lookahead=1))
    if isinstance(part, Mapping):
        return dict(part)
    return vars(part) if is_dataclass(part) else part.item()


def fingerprint(*parts: object) -> str:
    """Of arrays, settings and JSON. Threads and lookahead change no result, and so do not count."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()[:32]


def search_fingerprint(problem: Problem, compute: Compute, search: Search) -> str:
    """A search that is allowed more evaluations goes on from where one with fewer stopped."""
    data = (problem.locations, problem.values, problem.covariates)
    return fingerprint(*data, problem.model, compute, replace(search, max_evaluations=1))


class Replay:
    """The steps of one search, in order. Once a step differs from the saved one, the rest are not used."""

    def __init__(self, journal: Journal | None, key: str) -> None:
        self._journal, self._key = journal, key
        self._step = 0
        self._on_track = True

    def recall(self, question: object) -> Any:
        """The next step's saved answer, or else None, and the caller must `save` one."""
        self._step += 1
        saved = None
        if self._journal is not None and self._on_track:
            saved = self._journal.get(f"{self._key}/{self._step}")
        self._on_track = saved is not None and saved["question"] == question
        return saved["answer"] if saved and self._on_track else None

    def save(self, question: object, answer: object) -> None:
        if self._journal is not None:
            self._journal[f"{self._key}/{self._step}"] = {"question": question, "answer": answer}
