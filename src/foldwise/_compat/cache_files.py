"""Compiled kernels on disk: one checksummed file for each variant, and no index.

A variant is a kernel compiled for certain argument types in a certain environment. Its file is
called ``<kernel>-<digest of the variant>-<digest of the sources>.nbc``.
"""

import contextlib
import hashlib
import re
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

_CHECKSUM_BYTES = 32
# A draft has random digits for its suffix. A name without sources counts as of other sources.
_OUR_FILE = re.compile(r"\w+-[0-9a-f]{32}(-[0-9a-f]{16})?\.(nbc|[0-9a-f]{32})")
# Two versions of the sources may be in use at once, as during a deployment. Sparing new files
# keeps them from evicting each other on every run, and leaves drafts to their writers.
_SECONDS_SPARED = 24 * 60 * 60


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


@dataclass(frozen=True)
class CacheFiles:
    """The files of one kernel. Writing and pruning may raise OSError."""

    folder: Path
    kernel: str
    sources_digest: str

    @property
    def _ending(self) -> str:
        return f"-{self.sources_digest[:16]}.nbc"

    def _path(self, variant: str) -> Path:
        digest = hashlib.sha256(variant.encode()).hexdigest()[:32]
        return self.folder / f"{self.kernel}-{digest}{self._ending}"

    def read(self, variant: str) -> bytes | None:
        """What was written for this variant, or None if its file is missing or damaged."""
        path = self._path(variant)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return payload if checksum == _checksum(path, payload) else None

    def write(self, variant: str, payload: bytes) -> None:
        """Put the file in place in one step, so that no reader sees part of it."""
        path = self._path(variant)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_checksum(path, payload) + payload)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def of_these_sources(self) -> list[Path]:
        """Every kernel's files from this version of the sources."""
        return list(self.folder.glob(f"*{self._ending}"))

    def prune(self) -> None:
        """Remove abandoned drafts, and every kernel's files from other versions of the sources.

        Files of these sources stay, whichever environment wrote them. A process that misses a
        removed file compiles the kernel again.
        """
        cutoff = time.time() - _SECONDS_SPARED
        for path in self.folder.iterdir():
            if _OUR_FILE.fullmatch(path.name) and not path.name.endswith(self._ending):
                with contextlib.suppress(OSError):
                    if path.lstat().st_mtime < cutoff:
                        path.unlink()
