"""Reading a user's data: .npy, .npz, raw files and pictures."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from microbench import InputError
from microbench.extension import unknown
from microbench.opencl.kernel.elements import Element, built_in

GENERATED = re.compile(r"(random|zeros|full|local):|sampler(:|$)")
_FILE = re.compile(r"(.*\.[A-Za-z]\w*|.*/.*?)(?::([\w./ -]+))?", re.DOTALL)
_NUMBER_AT_END = re.compile(r"(^|[^\w.])\d+\.([eE]\d+)?f?$")
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
_RAW = (".bin", ".raw", ".dat", ".data", "")
_NOT_RAW, _LOOK = re.compile(rb"\x93NUMPY|(?=.*\d[\s,;])[\s -~]{16,}\Z", re.DOTALL), 512
GIVEN = "given-"
"""Starts the name of a file that holds an array from Python."""


@dataclass(frozen=True)
class DataFile:
    """`FILE`, `FILE.npz:ARRAY` or `FILE:TYPE`."""

    path: Path
    detail: str = ""

    @classmethod
    def of(cls, text: str, folder: Path = Path()) -> "DataFile | None":
        """The file that an argument's text names, unless that is a number or an expression."""
        if GENERATED.match(text) or not (found := _FILE.fullmatch(text)):
            return None
        path = folder / found[1]
        if (path.suffix[1:2].isalpha() and not _NUMBER_AT_END.search(text)) or (
            "/" in text and len(text) < 255 and path.is_file()
        ):
            return cls(path, found[2] or "")
        return None

    def __str__(self) -> str:
        return f"{self.path}:{self.detail}" if self.detail else str(self.path)

    @property
    def is_picture(self) -> bool:
        """Whether its name says so."""
        return self.path.suffix.lower() in _PICTURES and not self.detail

    def title(self, name: str) -> str:
        """What to call it in a message about an argument."""
        return f"The array for {name}" if self.path.name.startswith(GIVEN) else str(self)

    def read(self, name: str, element: Element | None) -> NDArray[Any]:
        """Its array. A raw file holds `element`s, and a picture gets as many channels as that."""
        suffix = self.path.suffix.lower()
        if suffix in (".npy", ".npz"):
            return self._from_numpy(name)
        if self.is_picture:
            return self._picture(element.lanes if element else 1)
        if self.detail and not (element := built_in(self.detail)):
            raise InputError(f"{self}: {self.detail} is not a built-in type, such as float.")
        if not (element and (self.detail or suffix in _RAW)):
            raise InputError(
                f"{self} is not .npy, .npz or a picture. If it holds raw values, say of which "
                f"type, as in {self}:float."
            )
        with self.path.open("rb") as file:
            if not self.detail and _NOT_RAW.match(file.read(_LOOK)):
                raise InputError(
                    f"{self} seems to hold text or a .npy array, and not raw values. Save it as "
                    f".npy, or if it is raw, write {self}:TYPE."
                )
        if (size := self.path.stat().st_size) % element.bytes or not size:
            raise InputError(f"{self} has {size:,} bytes: not a whole number of {element}.")
        return np.memmap(self.path, element.dtype, "r")

    def _from_numpy(self, name: str) -> NDArray[Any]:
        try:
            array = np.load(self.path, mmap_mode="r", allow_pickle=False)
            if isinstance(array, np.ndarray):
                return array
            with array as arrays:
                only = arrays.files[0] if len(arrays.files) == 1 else name
                if (wanted := self.detail or only) in arrays:
                    return np.asarray(arrays[wanted])
        except (OSError, ValueError, EOFError, BadZipFile):
            raise InputError(
                f"{self.path} is not a whole {self.path.suffix} file of numbers."
            ) from None
        raise InputError(
            f"{unknown(f'array in {self.path}', wanted, array.files)} Write FILE.npz:NAME."
        )

    def _picture(self, lanes: int) -> NDArray[Any]:
        from PIL import Image, ImageOps

        try:
            with Image.open(self.path) as stored:
                image = ImageOps.exif_transpose(stored)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"Can't read the picture {self.path}: {error}") from None
        if image.mode.startswith(("I", "F")):  # Deep grey, which a conversion would clip to white.
            return np.asarray(image)
        own = Image.getmodebase(image.mode).replace("P", "RGB")
        own = "RGBA" if image.has_transparency_data else own
        return np.asarray(image.convert({3: "RGB", 4: "RGBA"}.get(lanes, own)))
