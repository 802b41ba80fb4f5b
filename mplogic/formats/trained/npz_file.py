"""Read a .npz archive of weight matrices."""

import io
import math
import re
import zipfile
import zlib

import numpy as np

from mplogic.base import limits
from mplogic.base.errors import InputError, Location
from mplogic.formats.source_file import SourceFile
from mplogic.formats.trained.matrices import from_matrices
from mplogic.net.net import Net


def read_npz(file: SourceFile) -> Net:
    """Return the net in the archive `file`, whose arrays are named by field and layer, as in `weights_0`."""
    try:
        arrays = _load_arrays(file.data)
        inputs, outputs = (arrays.pop(key).tolist() if key in arrays else None for key in ("inputs", "outputs"))
        layers: dict[int, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            if not (match := re.fullmatch(r"(.+)_(0|[1-9][0-9]{0,8})", key)):
                raise InputError(f"array {key!r} must be named by its field and layer, as in weights_0 or biases_1")
            layers.setdefault(int(match[2]), {})[match[1]] = array
        ordered = [layers.get(index, {}) for index in range(len(layers) or 1)]
        return from_matrices(ordered, inputs, outputs, file.options.domain or "binary", file.options)
    except InputError as error:
        raise type(error)(error.message, Location(file.name)) from None


def _load_arrays(data: bytes) -> dict[str, np.ndarray]:
    """Return the arrays in the archive `data`. Sizes are checked before allocation, and pickles are rejected."""
    arrays, byte_count = {}, 0
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    is_first_version = np.lib.format.read_magic(member) == (1, 0)
                    read_header = getattr(np.lib.format, f"read_array_header_{1 if is_first_version else 2}_0")
                    shape, _, dtype = read_header(member)
                    if dtype.hasobject:
                        raise InputError(f"array {name!r} holds pickled objects, which are never loaded")
                    byte_count += math.prod(shape) * max(dtype.itemsize, 1)
                    limits.check_limit(byte_count, limits.FILE_BYTES, "bytes of arrays")
                    member.seek(0)
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"this is not a valid .npz archive: {error}") from None
    return arrays
