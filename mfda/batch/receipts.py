"""A record of how each file in an output folder was made, so that a run can be resumed."""

import json
from pathlib import Path
from typing import Any

from mfda.batch.tasks import Task
from mfda.io import atomic_write
from mfda.io.shards import Shard


def describe_work(task: Task, shard: Shard) -> dict[str, Any]:
    """All that decides a shard's output."""
    columns = task.layout.columns
    return {
        "command": task.method,
        "model": task.model.identity,
        "choice of columns": [list(columns.features), list(columns.keep)],
        "input": [_version(shard.path), vars(shard.text_format)],
    }


def issue(work: dict[str, Any], output: Path) -> None:
    _receipt(output).parent.mkdir(exist_ok=True)
    with atomic_write(_receipt(output)) as file:
        file.write(json.dumps(work | {"output": _version(output)}).encode())


def withdraw(output: Path) -> None:
    _receipt(output).unlink(missing_ok=True)


def is_done(task: Task, shard: Shard, output: Path) -> bool:
    """Whether this very work made `output`, and neither file has changed since.

    The output of other work is an error: resuming would mix two sets of coordinates.
    """
    try:
        receipt, version = json.loads(_receipt(output).read_bytes()), _version(output)
    except (FileNotFoundError, ValueError):
        return False
    work = describe_work(task, shard)
    for key in ("command", "model", "choice of columns"):
        if receipt.get(key) != work[key]:
            raise ValueError(
                f"{output} was made with another {key}; "
                "choose another folder, or leave out --skip-existing to replace it"
            )
    return receipt == work | {"output": version}


def _receipt(output: Path) -> Path:
    return output.parent / ".mfda" / f"{output.name}.json"


def _version(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
