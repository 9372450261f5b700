"""The `objectlore` command in a process that is forked from one which has the libraries imported."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# Before any test adds a folder of configs to it.
_PATH = list(sys.path)
LIBRARIES = [
    "objectlore.cli.job",
    "objectlore.figures.heatmaps",
    "objectlore.extractors.transformer.weights",
    "objectlore.probes.ffn.training",
    "objectlore.probes.svm",
    "gensim.models",
    "mixedlm",
    "sklearn.linear_model",
    "wandb",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.bert.modeling_bert",
    "transformers.models.gpt2.modeling_gpt2",
]
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(LIBRARIES)


def _run_main(directory, arguments, environment, streams, import_path):
    from objectlore.cli import main

    gc.freeze()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.argv, sys.path = ["objectlore", *arguments], import_path
    main()


def start(directory, arguments, environment=(), streams=(os.devnull, os.devnull)):
    arguments, environment = [str(argument) for argument in arguments], os.environ | dict(environment)
    process = _PROCESSES.Process(target=_run_main, args=(directory, arguments, environment, streams, _PATH))
    process.start()
    return process


def run(directory, arguments, environment):
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("out", "err")]
        process = start(directory, arguments, environment, streams)
        process.join(600)
        process.kill()
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *(path.read_text() for path in streams)
        )
