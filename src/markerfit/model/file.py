"""The model file: a zip of one JSON document and ``.npy`` arrays. docs/model-file.md specifies it."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from markerfit.errors import InputError
from markerfit.model.locked import Model
from markerfit.model.parts import PARTS
from markerfit.model.predictors import require
from markerfit.runtime.files import atomic_path
from markerfit.version import __version__

FORMAT = "markerfit model"
FORMAT_VERSION = 1
DOCUMENT = "model.json"
MAX_UNPACKED_BYTES = 4 * 2**30
_PART_NAMES = {part: name for name, part in PARTS.items()}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model atomically. The same model gives the same bytes."""
    arrays: dict[str, bytes] = {}
    document = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    document["model"] = _encode(model, arrays)
    document["sha256"] = _digest(document, arrays)
    entries = {DOCUMENT: json.dumps(document, allow_nan=False).encode(), **arrays}
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file, or the ``model.mkf`` in a folder of results. Nothing in the file is executed."""
    path = Path(path, "model.mkf") if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. `markerfit train` writes one as DIR/model.mkf.")
    content = path.read_bytes()
    try:
        return _read(content, path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is cut off, altered or not a markerfit model ({error}). "
            "Copy the file again from its source, or train again."
        ) from None


def _read(content: bytes, path: Path) -> Model:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        require(unpacked <= MAX_UNPACKED_BYTES, f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
        document = json.loads(archive.read(DOCUMENT))
        require(document["format"] == FORMAT, "its document is of another kind")
        if document["version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {document['version']}, from a newer markerfit; this one "
                f"({__version__}) reads up to version {FORMAT_VERSION}. Upgrade markerfit."
            )
        arrays = {name: archive.read(name) for name in archive.namelist() if name != DOCUMENT}
    require(document.pop("sha256") == _digest(document, arrays), "its checksum does not match")
    model = _decode(document["model"], arrays)
    trial = model.predictor.predict_proba(model.fill[None].astype(np.float64))
    require(trial.shape == (1, len(model.classes)), "its parts do not fit together")
    return model


def _digest(document: dict[str, Any], arrays: dict[str, bytes]) -> str:
    digest = hashlib.sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode())
    for name in sorted(arrays):
        digest.update(arrays[name])
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, bytes]) -> Any:
    if isinstance(value, np.ndarray):
        name, stream = f"arrays/{len(arrays)}.npy", io.BytesIO()
        np.save(stream, value, allow_pickle=False)
        arrays[name] = stream.getvalue()
        return {"array": name}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [item if type(item) is str else _encode(item, arrays) for item in value]
    if type(value) not in _PART_NAMES:
        foreign = type(getattr(value, "estimator", value)).__name__
        raise InputError(
            f"This model contains a {foreign}, which has no form as plain arrays, so it cannot be saved as a "
            "model file. Leave that member out, or keep the fitted classifier with joblib.dump."
        )
    encoded = {field.name: _encode(getattr(value, field.name), arrays) for field in fields(value)}
    return {"part": _PART_NAMES[type(value)], **encoded}


def _decode(node: Any, arrays: dict[str, bytes]) -> Any:
    if isinstance(node, list):
        return tuple(item if type(item) is str else _decode(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if "part" not in node:
        return np.load(io.BytesIO(arrays[node["array"]]), allow_pickle=False)
    return PARTS[node["part"]](**{key: _decode(item, arrays) for key, item in node.items() if key != "part"})
