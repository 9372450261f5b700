"""Writes one run to W&B, offline or on its server.

An upload runs as this module, in a process of its own. So it can be killed however W&B hangs or fails,
and leaves no state that would affect the offline copy or a caller's own runs.
"""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.environment import set_environment

# W&B cannot hold a longer table. It gets only the start of one, since each row takes about 0.1 ms.
_MAX_TABLE_ROWS, _PREVIEW_ROWS = 200_000, 10_000
# For the process to start and to serialise its tables.
_LOCAL_SECONDS = 60
# Nothing about the machine, the shell or the repository is sent: any of them may hold a secret.
_DISABLED_FEATURES = ("disable_git", "disable_code", "disable_job_creation")
_DISABLED_METADATA = ("x_disable_meta", "x_disable_stats", "x_disable_machine_info")
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("silent", *_DISABLED_FEATURES, *_DISABLED_METADATA), True),
    "x_save_requirements": False,
    "console": "off",
    "program": "objectlore",
}


@dataclass(frozen=True)
class RunContent:
    """What one W&B run holds. W&B's files go below `directory`."""

    directory: Path
    # Those of `wandb.init`, with the run's id.
    options: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    metrics: dict[str, float] = field(default_factory=dict)
    images: list[Path] = field(default_factory=list)
    loss_curve: list[float] = field(default_factory=list)


def is_logged_in(content: RunContent) -> bool:
    """Return whether W&B has credentials. This neither prompts nor contacts the server."""
    with set_environment(**_get_environment(content)):
        import wandb

        return bool(wandb.login(prompt=False, verify=False))


def save_offline(content: RunContent) -> Path:
    """Write `content` as an offline run, and return that run's directory."""
    for unfinished in content.directory.glob(f"wandb/offline-run-*-{content.options['id']}"):
        shutil.rmtree(unfinished)
    return Path(_log_content(content, {"mode": "offline"}))


def upload(content: RunContent, timeout: float) -> str:
    """Upload `content`, and return its URL. W&B gets `timeout` seconds to start, and again to finish."""
    try:
        command, payload = [sys.executable, "-P", "-m", __name__], pickle.dumps((content, timeout))
        max_seconds = 2 * timeout + _LOCAL_SECONDS
        process = subprocess.run(command, input=payload, capture_output=True, timeout=max_seconds)
    except subprocess.TimeoutExpired:
        raise TimeoutError("It did not answer in time.") from None
    outcome = process.stdout.decode(errors="replace").strip().rpartition("\n")[2]
    if process.returncode:
        raise ConnectionError(outcome)
    return outcome


def _get_environment(content: RunContent) -> dict[str, str]:
    defaults = {"WANDB_SILENT": "true", "WANDB_ERROR_REPORTING": "false"}
    # A table's files are staged with the run, so that the directory can be uploaded from anywhere later.
    defaults["WANDB_DATA_DIR"] = str(content.directory / "wandb")
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def _log_content(content: RunContent, mode_settings: dict[str, Any]) -> str:
    with set_environment(**_get_environment(content)):
        import wandb

        settings = wandb.Settings(**_SETTINGS, **mode_settings)
        options = content.options | {"mode": mode_settings["mode"]}
        with wandb.init(dir=content.directory, settings=settings, reinit="create_new", **options) as run:
            for epoch, loss in enumerate(content.loss_curve, 1):
                run.log({"train/loss": loss}, step=epoch)
            images = {path.stem: wandb.Image(str(path)) for path in content.images}
            tables = {name: _build_table(wandb, frame) for name, frame in content.tables.items()}
            run.log(content.metrics | images | tables)
            return str(Path(run.dir).parent if mode_settings["mode"] == "offline" else run.url)


def _build_table(wandb: Any, frame: pd.DataFrame) -> Any:
    cells = (frame if len(frame) <= _MAX_TABLE_ROWS else frame[:_PREVIEW_ROWS]).astype(object)
    return wandb.Table(columns=list(frame.columns), data=cells.where(cells.notna(), None).to_numpy().tolist())


def main() -> None:
    """Upload the pickled content on stdin, and print the run's URL or the error."""
    content, timeout = pickle.load(sys.stdin.buffer)
    timeouts = {"init_timeout": timeout, "finish_timeout": timeout, "finish_timeout_raises": True}
    try:
        print(_log_content(content, {"mode": "online", "resume": "allow"} | timeouts))
    except Exception as error:
        print(str(error).partition("\n")[0] or type(error).__name__, flush=True)
        os._exit(1)  # W&B's own exit would wait for the server again


if __name__ == "__main__":
    main()
