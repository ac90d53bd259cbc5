"""Writing points back, exactly as they were read and with the results beside them."""

from __future__ import annotations

import copy
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import laspy
import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from ...core.arrays import slices
from ...core.cloud import Cloud
from .attributes import set_attributes
from .crs_records import conform_crs, declare_crs, drop_records
from .formats import CloudFile
from .scan import SIMULATED_SYSTEM, Scan

Dimensions = Mapping[str, NDArray[Any]]
_STEPS = 2**32 - 4  # that a coordinate's 32 bits hold, less some for rounding


class PointWriter:
    """Writes a scan's records unchanged, but for the dimensions that are added or replaced."""

    def __init__(self, scan: Scan, path: Path, like: Dimensions) -> None:
        self._header = header = _writable_header(scan)
        header.remove_extra_dims(
            [n for n in like if n in header.point_format.extra_dimension_names]
        )
        header.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype) for name, v in like.items()])
        # lazrs, which is faster, cannot write waveform packets back unchanged.
        waveforms = header.point_format.has_waveform_packet
        backend = laspy.LazBackend.Laszip if waveforms else laspy.LazBackend.LazrsParallel
        self._file = _Watched(path, "w+")
        self._writer = laspy.open(
            self._file, "w", header=header, laz_backend=backend, do_compress=True, closefd=False
        )

    def write(self, record: laspy.ScaleAwarePointRecord, added: Dimensions) -> None:
        header = self._header
        points = laspy.ScaleAwarePointRecord.zeros(len(record), header=header)
        for part in slices(len(record)):
            for name in points.array.dtype.names:
                points.array[name][part] = (added if name in added else record.array)[name][part]
        if (record.scales != header.scales).any() or (record.offsets != header.offsets).any():
            points.x, points.y, points.z = (np.asarray(record[axis]) for axis in "xyz")
        self._writer.write_points(points)

    def __enter__(self) -> PointWriter:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                if self._header.evlrs:
                    self._writer.write_evlrs(self._header.evlrs)
                self._writer.close()
        finally:
            self._file.close()
            if self._file.error:
                raise self._file.error


class _Watched(io.FileIO):
    """Keeps the system's error, such as a full disk, which the compressors replace with their own."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        try:
            done = 0
            while done < len(view):
                done += super().write(view[done:])
        except OSError as error:
            self.error = error
            raise
        return done


def write_points(scan: Scan, path: Path, dimensions: Callable[[slice], Dimensions]) -> None:
    """The scan's records in their order. `dimensions` gives what to add or replace for a range."""
    with PointWriter(scan, path, dimensions(slice(0, 0))) as writer:
        done = 0
        for record in scan.records():
            writer.write(record, dimensions(slice(done, done + len(record))))
            done += len(record)


def _writable_header(scan: Scan) -> laspy.LasHeader:
    header = copy.copy(scan.header)
    # COPC's index describes where the old file's bytes lay, and would be wrong in a new one.
    drop_records(header, "copc")
    header = copy.deepcopy(header)
    grids = {(*file.header.scales, *file.header.offsets) for file in scan.files}
    if len(grids) > 1:
        header.scales, header.offsets = np.array([_one_grid(scan.files, at) for at in range(3)]).T
    if header.version.minor == 0:  # laspy writes 1.1 and later; the records are the same
        header.version = laspy.header.Version(1, 1)
    if supplied := scan.frame.georeference.supplied:
        declare_crs(header, CRS.from_wkt(supplied))
    else:
        conform_crs(header)
    return header


def _one_grid(files: Sequence[CloudFile], axis: int) -> tuple[float, float]:
    """A scale and offset that span all the files and, where 32 bits allow, keep every value."""
    scales = np.abs([file.header.scales[axis] for file in files])
    offsets = np.array([file.header.offsets[axis] for file in files])
    ends = np.array([file.bounds[:, axis] for file in files])
    finest = 10 ** np.ceil(np.log10(max(np.ptp(ends) / _STEPS, scales.min() / 1000)))
    finer = 10.0 ** np.arange(np.ceil(np.log10(scales.min())) - 1, np.log10(finest) - 0.5, -1)
    for scale in (max(scales.min(), finest), *finer):
        steps = np.concatenate([scales, offsets - offsets[0]]) / scale
        if np.abs(steps - steps.round()).max() < 1e-4:
            break
    middle = (ends.min() + ends.max()) / 2
    return scale, offsets[0] + np.round((middle - offsets[0]) / scale) * scale


def write_cloud(
    cloud: Cloud, path: Path, simulated: bool, crs: str | None = None, **extras: NDArray[Any]
) -> None:
    """A new file in millimetres. A simulated one says so in its header, so that results can too."""
    header = laspy.LasHeader(version="1.4", point_format=8 if "red" in cloud.attributes else 6)
    header.global_encoding.wkt = True  # LAS demands it of these point formats
    if crs:
        declare_crs(header, CRS.from_user_input(crs))
    if simulated:
        header.system_identifier = SIMULATED_SYSTEM
    header.scales, header.offsets = np.full(3, 0.001), np.floor(cloud.xyz.min(axis=0))
    header.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype) for name, v in extras.items()])
    data = laspy.LasData(header)
    data.x, data.y, data.z = cloud.xyz.T
    set_attributes(data, dict(cloud.attributes))
    for name, values in extras.items():
        data[name] = values
    data.write(path)
