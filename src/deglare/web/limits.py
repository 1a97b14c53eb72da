"""What one server accepts. It imports nothing heavy, so that the command's help can show the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    upload_mb: int = 100
    megapixels: int = 50
    queue: int = 16
    """Requests that are uploading, waiting or running."""
    workers: int = 2
    upload_seconds: float = 120
    kept: int = 4
    """Pictures that stay in memory for the page to correct."""
    kept_seconds: float = 600
    """Since such a picture was last used."""
