"""What a cloud holds, and what `segment` would do with it."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ...contract.errors import InputError
from ...contract.jobs.segment_options import SegmentOptions
from ...contract.notices import Notice, notice
from ...core.arrays import Floats
from ...core.cloud import ATTRIBUTES
from ...core.files import cache_folder
from ...io.clouds.scan import Scan
from ...io.clouds.tiling import Tiling
from ...segmentation.finding import ground_cloud
from ...segmentation.registry import build_method, method_type
from ..plot.opening import open_plot_scan
from ..plot.vetting import refuse_y_up, sparse_notices, vet_coordinates

_SAMPLE_POINTS = 1_000_000  # of the fullest tile, which stands for a larger cloud


@dataclass(frozen=True)
class CloudFacts:
    """A file that could not be read has no points, and one problem that says why."""

    file: str
    points: int | None = None
    epsg: int | None = None
    crs: str | None = None
    xy_unit: str | None = None
    density: float | None = None
    method: str | None = None
    ground: str | None = None
    bounds: list[float] | None = None
    view: str | None = None  # "below" where stems are seen from the ground, else "above"
    attributes: list[str] = field(default_factory=list)  # those that tell points apart
    lon_lat: list[float] | None = None  # of the centre, in WGS 84
    simulated: bool = False
    problems: list[Notice] = field(default_factory=list)


def inspect_cloud(path: Path, options: SegmentOptions) -> CloudFacts:
    try:
        return _facts(open_plot_scan(path, options), options)
    except InputError as error:
        return CloudFacts(str(path), problems=[error.notice])


def _facts(scan: Scan, options: SegmentOptions) -> CloudFacts:
    problems: list[Notice] = []

    def vet(xyz: Floats) -> None:
        problems.extend(vet_coordinates(scan, xyz, options))

    with closing(Tiling(scan, _SAMPLE_POINTS, cache_folder(), vet=vet)) as tiling:
        cloud = next(iter(tiling)).thinned()[0]
    grounded = ground_cloud(cloud, ignore_classes=options.ignore_classes)
    georeference = scan.frame.georeference
    if not georeference.crs:
        problems.append(
            notice("No coordinate system: the results will have none, unless you give one.")
        )
    if not georeference.xy_unit:
        problems.append(notice("No unit: it is taken to be the metre."))
    problems += sparse_notices(grounded.density)
    if not grounded.terrain.scanned:
        refuse_y_up(scan, cloud.xyz)
        problems.append(notice("No ground was scanned: heights will be uncertain."))
    if not cloud.has("intensity"):
        problems.append(notice("No intensity: a model that uses it will decline."))
    method = build_method("auto")
    chosen = method.choose(grounded.points[grounded.points.heights > method.floor])
    return CloudFacts(
        file=str(scan.path),
        points=len(scan),
        epsg=georeference.epsg,
        crs=georeference.crs.name if georeference.crs else None,
        xy_unit=georeference.xy_unit,
        density=round(grounded.density, 2),
        method=chosen,
        ground=grounded.terrain.source,
        bounds=scan.frame.to_file(tiling.extent).round(scan.frame.decimals).ravel().tolist(),
        view="below" if method_type(chosen).sees_stems else "above",
        attributes=[name for name in ATTRIBUTES if cloud.has(name)],
        lon_lat=scan.frame.to_lon_lat(tiling.extent.mean(axis=0)),
        simulated=scan.simulated,
        problems=problems,
    )
