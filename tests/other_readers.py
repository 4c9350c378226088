"""Loads a file as another program does, and prints what it found as JSON.

It runs in the environment `.readers`, since those programs pin versions of their own.
"""

import json
import os
import sys

os.environ["QT_QPA_PLATFORM"] = "offscreen"


def sasview(path):
    from sasdata.dataloader.loader import Loader

    return [
        {"x": own.x, "y": own.y, "dy": own.dy, "errors": own.errors, "title": own.title}
        | {"unit": own.y_unit}
        for own in Loader().load(path)
    ]


def dioptas(path):
    from qtpy.QtWidgets import QApplication

    application = QApplication([])  # noqa: F841
    from dioptas.controller.integration.BatchController import BatchController
    from dioptas.model.DioptasModel import DioptasModel
    from dioptas.widgets.integration import IntegrationWidget

    model = DioptasModel()
    BatchController(IntegrationWidget(), model)._load_data([path])
    batch = model.batch_model
    found = {name: getattr(batch, name) for name in ("data", "binning", "files", "pos_map")}
    return found | {"image": model.img_model.raw_img_data}


def pyfai_viewer(path):
    from silx.gui import qt

    application = qt.QApplication([])  # noqa: F841
    from pyFAI.app.pilx import guess_file_type
    from pyFAI.gui.pilx.MainWindow import MainWindow
    from pyFAI.gui.pilx.models import ImageIndices

    window = MainWindow()
    window.initData(path)
    window.displayPatternAtIndices(ImageIndices(1, 2), legend="INTEGRATE")
    window.displayImageAtIndices(ImageIndices(1, 2))
    x, y, *_ = window._integrated_plot_widget.getCurve("INTEGRATE").getData()
    return {
        "type": guess_file_type(path, None),
        "x": x,
        "y": y,
        "image": window._image_plot_widget.getImage("IMAGE").getData(),
        "radial": window._radial_matrix,
    }


def pymca(path):
    from PyMca5.PyMcaIO.HDF5Stack1D import HDF5Stack1D

    selection = {"x": [], "y": ["/pyFAI/result/intensity"], "m": []}
    return HDF5Stack1D([path], selection, scanlist=["entry_0000"]).data[()]


if __name__ == "__main__":
    found = globals()[sys.argv[1]](sys.argv[2])
    print("\n" + json.dumps(found, default=lambda array: array.tolist()), flush=True)
    # Qt's windows may crash as the interpreter takes them apart.
    os._exit(0)
