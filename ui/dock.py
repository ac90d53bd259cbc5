"""The labelling dock."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgsDockWidget
from qgis.PyQt.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ..plugin.text import tr
from .crown_layer import CrownLayer
from .review_panel import ReviewPanel
from .session import Session
from .start_panel import StartPanel
from .widgets import Activity, plain_label


class LabellingDock(QgsDockWidget):
    def __init__(self, iface: Any) -> None:
        super().__init__("SilvaKey", iface.mainWindow())
        self.setObjectName("SilvaKeyDock")
        self.session = session = Session(self)
        self.crowns = CrownLayer(session, iface.mapCanvas())
        self.start, self.review, self.pages = (
            StartPanel(session),
            ReviewPanel(session),
            QTabWidget(),
        )
        self.activity, self.message = Activity(session.slow), plain_label()
        self.pages.addTab(self.start, tr("Start"))
        self.pages.addTab(self.review, tr("Review"))
        self.pages.setTabEnabled(1, False)
        self.setWidget(QWidget())
        layout = QVBoxLayout(self.widget())
        layout.setContentsMargins(4, 4, 4, 4)
        for widget, stretch in ((self.pages, 1), (self.activity, 0), (self.message, 0)):
            layout.addWidget(widget, stretch)
        session.said.connect(self.message.setText)
        session.opened.connect(self._show_review)

    def shut_down(self) -> None:
        self.review.viewer.close()
        self.session.close()
        self.crowns.remove()

    def _show_review(self) -> None:
        self.pages.setTabEnabled(1, True)
        self.pages.setCurrentWidget(self.review)
        self.review.setFocus()
