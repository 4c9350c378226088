"""Goes through images with Dioptas's model layer, and saves each pattern and cake.

It runs in the environment `.readers`, as `dioptas_session.py PONI OUTPUT IMAGE...`.
"""

import sys

import numpy as np
from dioptas.model.DioptasModel import DioptasModel

poni, output, *images = sys.argv[1:]
model = DioptasModel()
model.img_model.load(images[0])
model.calibration_model.load(poni)
patterns, cakes = [], []
for image in images:
    model.img_model.load(image)
    patterns.append(model.pattern_model.pattern.data)
    model.current_configuration.integrate_image_2d()
    cakes.append(model.cake_data)
np.savez(output, patterns=patterns, cakes=cakes)
