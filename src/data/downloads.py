"""Files that may not be bundled, fetched once into `<cache_dir>/downloads`."""

import logging
from pathlib import Path

from ..core.errors import ObjectloreError
from ..core.hashing import hash_file
from ..core.settings import configurable

log = logging.getLogger(__name__)


@configurable
class Download:
    """A file at `url`, which is saved under the name `file` and verified by `sha256` or `md5`."""

    url: str
    file: str
    sha256: str | None = None
    # For a file whose publisher provides no SHA-256.
    md5: str | None = None

    def fetch(self, cache_dir: Path) -> Path:
        """Return the file's path under `cache_dir`, and download it first unless an intact copy is there.

        Raises `ObjectloreError` if the download fails or its checksum does not match.
        """
        path = cache_dir.expanduser() / "downloads" / self.file
        if path.is_file() and self._is_intact(path, cache_dir):
            return path
        import pooch

        def download(url: str, temporary_path: str, _: object) -> None:
            pooch.HTTPDownloader(progressbar=True, timeout=30, chunk_size=2**20)(url, temporary_path, None)
            with Path(temporary_path).open("rb") as file:
                if file.read(100).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                    raise ValueError("the server sent a web page instead of the file")

        log.info("Downloading %s", self.url)
        pooch.get_logger().setLevel(logging.WARNING)
        checksum_note = (
            f" The copy in {path.parent} does not have the expected checksum." if path.exists() else ""
        )
        try:
            pooch.retrieve(self.url, self._checksum, fname=self.file, path=path.parent, downloader=download)
        except (OSError, ValueError) as error:
            reason = "no connection" if "Max retries exceeded" in str(error) else error
            raise ObjectloreError(
                f"Could not download {self.url}: {reason}.{checksum_note} "
                f"On a machine with no network, fetch it elsewhere and save it as {path}."
            ) from error
        return path

    @property
    def _checksum(self) -> str | None:
        return f"sha256:{self.sha256}" if self.sha256 else self.md5 and f"md5:{self.md5}"

    def _is_intact(self, path: Path, cache_dir: Path) -> bool:
        algorithm, _, expected = (self._checksum or "").partition(":")
        return not expected or hash_file(path, cache_dir, algorithm) == expected
