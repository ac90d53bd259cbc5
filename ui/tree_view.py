"""The selected trees, as a projection computed in numpy: it needs no OpenGL."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QPointF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from .points import Scene

TURN, LINE, LASSO = "turn", "line", "lasso"
_CLICK_PIXELS = 6


class TreeView(QWidget):
    # The tool, and a function that says which of some points it took.
    drawn = pyqtSignal(str, object)
    picked = pyqtSignal(int, bool)  # a tree, and whether to add it to the selection

    def __init__(self) -> None:
        super().__init__()
        self.scene: Scene | None = None
        self.azimuth, self.elevation, self.zoom, self.tool = 0.0, 0.0, 1.0, TURN
        self._colours: dict[int, str] = {}
        self._stroke: list[QPointF] = []
        self._centre, self._extent = np.zeros(3), np.ones(2)
        self.setMinimumSize(*[12 * self.fontMetrics().height()] * 2)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_scene(self, scene: Scene | None, colours: dict[int, str]) -> None:
        self.scene, self._colours = scene, colours
        if scene is not None:
            own = scene.xyz[scene.selected]
            low, high = np.minimum(own.min(axis=0), [np.inf, np.inf, 0]), own.max(axis=0)
            self._centre = (low + high) / 2
            self._extent = np.array([math.hypot(*(high - low)[:2]) + 2, high[2] - low[2] + 1.5])
        self.update()

    def use(self, tool: str) -> None:
        self.tool, self._stroke = tool, []
        self.setCursor(Qt.CursorShape.ArrowCursor if tool == TURN else Qt.CursorShape.CrossCursor)
        self.setFocus()

    def turn(self, degrees: float) -> None:
        self.azimuth += math.radians(degrees)
        self.update()

    def project(self, xyz: Any) -> tuple[Any, Any, Any]:
        """The widget's x and y, and the depth away from the viewer."""
        x, y, z = (xyz - self._centre).T
        right = x * math.cos(self.azimuth) + y * math.sin(self.azimuth)
        away = y * math.cos(self.azimuth) - x * math.sin(self.azimuth)
        cos, sin = math.cos(self.elevation), math.sin(self.elevation)
        tall = self._extent[1] * cos + self._extent[0] * abs(sin)
        scale = self.zoom * min(self.width() / self._extent[0], self.height() / tall)
        return (
            self.width() / 2 + right * scale,
            self.height() / 2 - (z * cos + away * sin) * scale,
            away * cos - z * sin,
        )

    def paintEvent(self, event: Any) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), self.palette().base())
        if self.scene is not None:
            painter.drawImage(0, 0, self._picture(self.scene))
            painter.setPen(self.palette().text().color())
            self._draw_scale(painter)
        if self.tool != TURN and len(self._stroke) > 1:
            painter.setPen(QPen(self.palette().highlight().color(), 2))
            painter.drawPolygon(
                QPolygonF(
                    self._stroke if self.tool == LASSO else self._stroke[:: len(self._stroke) - 1]
                )
            )
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        self._stroke = [QPointF(event.pos())]

    def mouseMoveEvent(self, event: Any) -> None:
        if not self._stroke:
            return
        step = QPointF(event.pos()) - self._stroke[-1]
        self._stroke.append(QPointF(event.pos()))
        if self.tool == TURN:
            self.azimuth -= step.x() / 100
            self.elevation = min(max(self.elevation + step.y() / 200, 0), math.pi / 2)
        self.update()

    def mouseReleaseEvent(self, event: Any) -> None:
        stroke, self._stroke, tool = [*self._stroke, QPointF(event.pos())], [], self.tool
        if max((point - stroke[0]).manhattanLength() for point in stroke) < _CLICK_PIXELS:
            self._pick(stroke[0], bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))
        elif tool != TURN:
            self.use(TURN)
            corners = np.array([(point.x(), point.y()) for point in stroke])
            test = _beside_line if tool == LINE else _inside_polygon
            self.drawn.emit(tool, lambda xyz: test(corners, *self.project(xyz)[:2]))
        self.update()

    def wheelEvent(self, event: Any) -> None:
        self.zoom = min(max(self.zoom * 1.001 ** event.angleDelta().y(), 0.3), 8)
        self.update()

    def _pick(self, place: QPointF, add: bool) -> None:
        if self.scene is not None:
            x, y, _ = self.project(self.scene.xyz)
            gaps = np.hypot(x - place.x(), y - place.y())
            if gaps.min() < 2 * _CLICK_PIXELS:
                self.picked.emit(int(self.scene.owners[gaps.argmin()]), add)

    def _picture(self, scene: Scene) -> QImage:
        ratio = self.devicePixelRatioF()
        width, height = int(self.width() * ratio), int(self.height() * ratio)
        x, y, depth = self.project(scene.xyz)
        nearness = (depth[scene.selected].max() - depth) / (np.ptp(depth[scene.selected]) + 1e-6)
        strength = np.where(scene.selected, 0.4 + 0.6 * nearness.clip(0, 1), 0.18)
        ids, owner = np.unique(scene.owners, return_inverse=True)
        text = self.palette().text().color()
        inks = np.array([QColor(self._colours.get(id, text)).getRgb()[:3] for id in ids.tolist()])
        if len(self._colours) == 1:  # toward the text's colour, so that a pale species stands out
            inks = 0.8 * inks + 0.2 * np.array(text.getRgb()[:3])
        # Far and faint points are translucent, and so fade into any theme's background.
        opacity, shades = (255 * strength).astype(np.uint32), inks[owner].astype(np.uint32)
        colours = opacity << 24 | shades[:, 0] << 16 | shades[:, 1] << 8 | shades[:, 2]

        dot = max(
            1,
            round(
                ratio
                * (1 if scene.selected.sum() > 15_000 else 2 if scene.selected.sum() > 600 else 3)
            ),
        )
        columns, rows = (x * ratio).astype(int), (y * ratio).astype(int)
        order = np.lexsort((-depth, scene.selected))  # the neighbours first, then from the back
        order = order[
            ((columns >= 0) & (columns <= width - dot) & (rows >= 0) & (rows <= height - dot))[
                order
            ]
        ]
        pixels = np.zeros((height, width), np.uint32)
        for down, right in np.ndindex(dot, dot):
            pixels[rows[order] + down, columns[order] + right] = colours[order]
        picture = QImage(pixels.tobytes(), width, height, QImage.Format.Format_ARGB32).copy()
        picture.setDevicePixelRatio(ratio)
        return picture

    def _draw_scale(self, painter: QPainter) -> None:
        top, em = self._centre[2] * 2, self.fontMetrics().height()
        heights = np.arange(0, top + 0.5, 5 if top > 12 else 1)
        places = self.project(
            np.column_stack([np.tile(self._centre[:2], (len(heights), 1)), heights])
        )[1]
        if len(places) > 1 and places[0] - places[1] > em:  # from above, the ticks fall together
            painter.drawLine(4, int(places[0]), 4, int(places[-1]))
            for metres, y in zip(heights, places.astype(int).tolist()):
                painter.drawLine(4, y, 9, y)
                painter.drawText(12, y + em // 4, f"{metres:g} m")


def _beside_line(corners: Any, x: Any, y: Any) -> Any:
    (x0, y0), (x1, y1) = corners[0], corners[-1]
    return (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0)


def _inside_polygon(corners: Any, x: Any, y: Any) -> Any:
    """Inside where a ray to the right crosses the outline an odd number of times."""
    inside = np.zeros(len(x), bool)
    corners = corners[:: len(corners) // 100 + 1]
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0)):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside
