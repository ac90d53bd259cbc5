"""Reading and writing LAS and LAZ."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import laspy
import numpy as np
from numpy.typing import NDArray

from ..jobs.errors import InputError, require_file
from .cloud import NOISE_CLASSES, Cloud
from .frame import Frame
from .georeference import read_georeference

MAX_POINTS = 50_000_000
SIMULATED_SYSTEM = "SilvaKey simulation"
_CHUNK_POINTS = 1_000_000


@dataclass(frozen=True)
class Scan:
    """A file's points in metres, with all that is needed to write them back unchanged."""

    path: Path
    cloud: Cloud
    frame: Frame
    source: laspy.LasData

    @property
    def simulated(self) -> bool:
        return bool(self.source.header.system_identifier == SIMULATED_SYSTEM)

    @property
    def extra_dimensions(self) -> list[str]:
        return list(self.source.point_format.extra_dimension_names)


def read_scan(path: Path) -> Scan:
    source = _read_whole(path)
    xyz = np.column_stack([source.x, source.y, source.z])
    if not np.isfinite(xyz).all():
        raise InputError(f"{path} has a damaged scale or offset in its header. Export it again.")
    georeference = read_georeference(source.header)
    frame = Frame.around(xyz[:, :2], georeference)
    if georeference.xy_unit == "degree" and frame.projection is None:
        raise InputError(
            f"{path} declares latitude and longitude, but its coordinates are not degrees. "
            "Export it again with the right coordinate system."
        )
    xyz[:, :2] = frame.to_local(xyz[:, :2])
    xyz[:, 2] *= georeference.z_metres
    # The LAS standard says to treat a withheld point as deleted.
    classes = np.where(np.asarray(source.withheld), NOISE_CLASSES[0], source.classification)
    cloud = Cloud(xyz, np.asarray(source.intensity, np.float32), classes.astype(np.uint8))
    return Scan(path, cloud, frame, source)


def _read_whole(path: Path) -> laspy.LasData:
    require_file(path, "point cloud")
    with path.open("rb") as file:
        if file.read(4) != b"LASF":
            raise InputError(f"{path} is not a LAS or LAZ file. Export the cloud as one.")
    damaged = f"{path} is cut short or damaged (%s). Copy or export it again."
    try:
        # LASzip reads the early files on which lazrs panics.
        with laspy.open(path, laz_backend=laspy.LazBackend.Laszip) as reader:
            header = reader.header
            _check_point_count(path, header.point_count)
            chunks = [chunk.array.copy() for chunk in reader.chunk_iterator(_CHUNK_POINTS)]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # laspy and its backends raise a dozen types for a bad file
        raise InputError(damaged % error) from error
    found = sum(len(chunk) for chunk in chunks)
    if found != header.point_count:
        raise InputError(damaged % f"it holds {found:,} of {header.point_count:,} points")
    points = laspy.PackedPointRecord(np.concatenate(chunks), header.point_format)
    return laspy.LasData(header, points)


def _check_point_count(path: Path, count: int) -> None:
    if count == 0:
        raise InputError(f"{path} holds no points. Check the export or clip that made it.")
    if count > MAX_POINTS:
        raise InputError(
            f"{path} declares {count:,} points, and the limit is {MAX_POINTS:,}. "
            "Clip it to the plot, or thin it."
        )


def write_points(scan: Scan, dimensions: Mapping[str, NDArray[Any]], path: Path) -> None:
    """Write the scan's own records, in their order, with `dimensions` added or replaced."""
    source = scan.source
    header = _writable_copy(source.header)
    header.remove_extra_dims([name for name in dimensions if name in scan.extra_dimensions])
    header.add_extra_dims(
        [laspy.ExtraBytesParams(name, values.dtype) for name, values in dimensions.items()]
    )
    points = laspy.PackedPointRecord.zeros(len(source.points), header.point_format)
    for name in points.array.dtype.names:
        points.array[name] = dimensions[name] if name in dimensions else source.points.array[name]
    laspy.LasData(header, points).write(path)


def _writable_copy(header: laspy.LasHeader) -> laspy.LasHeader:
    header = copy.copy(header)
    # COPC's index describes the layout of the old file's bytes, and would be wrong in a new one.
    header._vlrs = laspy.vlrs.vlrlist.VLRList(v for v in header.vlrs if v.user_id != "copc")
    if header.evlrs:
        header.evlrs = laspy.vlrs.vlrlist.VLRList(v for v in header.evlrs if v.user_id != "copc")
    header = copy.deepcopy(header)
    if header.version.minor == 0:  # laspy writes 1.1 and later; the records are the same
        header.version = laspy.header.Version(1, 1)
    return header


def write_simulated(xyz: NDArray[Any], intensity: NDArray[Any], path: Path) -> None:
    """Write simulated points, marked as such in the header, so that every result can say so."""
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.system_identifier = SIMULATED_SYSTEM
    header.scales, header.offsets = np.full(3, 0.001), np.floor(xyz.min(axis=0))
    data = laspy.LasData(header)
    data.x, data.y, data.z = xyz.T
    data.intensity = intensity.astype(np.uint16)
    data.write(path)
