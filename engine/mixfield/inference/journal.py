"""A record of finished work, which a later run replays. A checkpoint is one that lives on disk."""

from collections.abc import MutableMapping
from typing import Any

from mixfield.inference.fingerprints import Fingerprint

Journal = MutableMapping[str, Any]
"""Values are JSON. Each key starts with a fingerprint of all that its value depends on."""


def look_up(journal: Journal, key: Fingerprint) -> tuple[Any, bool]:
    """The saved value, or None; and whether format version 1 saved it."""
    if (value := journal.get(key.current)) is not None:
        return value, False
    value = journal.get(key.version_1)
    return value, value is not None


class Replay:
    """The steps of one search, in order. Once a step differs from the saved one, the rest are not used.

    Attributes:
        used_version_1: Whether format version 1 saved any of the steps that were replayed.
    """

    def __init__(self, journal: Journal | None, key: Fingerprint) -> None:
        self._journal, self._key = journal, key
        self._step = 0
        self._on_track = True
        self.used_version_1 = False

    def recall(self, question: object) -> Any:
        """The next step's saved answer, or else None, and the caller must `save` one."""
        self._step += 1
        if self._journal is None or not self._on_track:
            return None
        saved, old = look_up(self._journal, self._key / self._step)
        self._on_track = saved is not None and saved["question"] == question
        self.used_version_1 |= self._on_track and old
        return saved["answer"] if self._on_track else None

    def save(self, question: object, answer: object) -> None:
        if self._journal is not None:
            self._journal[(self._key / self._step).current] = {"question": question, "answer": answer}
