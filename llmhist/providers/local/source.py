"""Where an embedded model's original files come from: a folder, or a repository on the Hugging Face Hub."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from llmhist.errors import ConfigError

DEFAULT = "HuggingFaceTB/SmolLM2-360M-Instruct"
PINNED = {
    DEFAULT: "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path | None = None
    revision: str | None = None

    @classmethod
    def parse(cls, name: str) -> "ModelFiles":
        if os.path.isdir(folder := os.path.expanduser(name)):
            return cls(name, folder=Path(folder).resolve())
        if match := re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?", name):
            return cls(match[1], revision=match[2] or PINNED.get(match[1]))
        raise ConfigError(f"local:{name} is neither a folder nor a Hugging Face repository, such as local:{DEFAULT}")

    def key(self) -> str:
        """The name of its conversion in the cache, which changes with the revision or the folder's files."""
        files = [path for path in sorted(self.folder.iterdir()) if path.is_file()] if self.folder else []
        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        digest = sha256(ascii(stamps or (self.name, self.revision)).encode()).hexdigest()
        return f"{(self.folder or Path(self.name)).name}-{digest[:12]}"
