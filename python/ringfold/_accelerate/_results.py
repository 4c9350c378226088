"""pyFAI's own result objects, with the fields that each of its methods fills in."""

from typing import Any

import numpy as np
from pyFAI.containers import Integrate1dResult, Integrate2dResult
from pyFAI.io.ponifile import PoniFile

from ringfold._accelerate._call import Call
from ringfold.compat._detector_contents import image_origins
from ringfold.compat._sums import COUNT, NORMALIZATION, NORMALIZATION2, SIGNAL, VARIANCE, Sums

Fields = dict[str, Any]


def _error_fields(sums: Sums, empty: float) -> Fields:
    return {
        "sum_variance": sums.of(VARIANCE),
        "sum_normalization2": sums.of(NORMALIZATION2),
        "std": sums.std(empty),
        "sem": sums.sem(empty),
    }


def _origins(call: Call) -> Fields:
    origins = image_origins(call.ai.detector, call.arguments)
    if call.kind == "integrate2d" and call.arguments["mask"] is not None:
        origins["has_mask_applied"] = "provided"
    # All but integrate1d look at the dark where they mean the flat.
    if call.kind != "integrate1d" and call.arguments["flat"] is None:
        origins["has_flat_correction"] = "dark" in call.images and "from detector"
    return origins


def _curve(call: Call, sums: Sums, fields: Fields) -> Any:
    method, empty = call.method, call.ai.empty
    if call.error_model:
        fields |= _error_fields(sums, empty)
    elif method.algo_lower in ("csr", "lut"):
        fields["sum_normalization2"] = sums.of(NORMALIZATION2)
        fields |= {name: np.full(sums.radial.shape, empty, np.float32) for name in ("std", "sem")}
    if (method.split_lower, method.algo_lower) == ("no", "histogram"):
        fields |= {name: values.astype(np.float32) for name, values in fields.items()}
    engine = method.class_funct_ng.klass or method.class_funct_ng.function
    fields |= {
        "method_called": "integrate1d_ng",
        "compute_engine": f"{engine.__module__}.{engine.__name__}",
        "unit": call.binning.units[0],
        "error_model": call.error_model,
        "poni": PoniFile(call.ai),
        "has_solidangle_correction": call.arguments["correctSolidAngle"],
        "weighted_average": True,
    }
    sigma = fields["sem"] if call.error_model else None
    return Integrate1dResult(sums.radial, sums.mean(empty), sigma)


def _cake(call: Call, sums: Sums, fields: Fields) -> Any:
    if call.error_model:
        fields |= _error_fields(sums, call.ai.empty)
    fields |= {
        "method_called": "integrate2d",
        "compute_engine": str(call.method),
        "radial_unit": call.binning.units[0],
        "azimuthal_unit": call.binning.units[1],
    }
    return Integrate2dResult(
        sums.mean(call.ai.empty), sums.radial, sums.azimuthal, fields.get("sem")
    )


def _robust_curve(call: Call, sums: Sums, fields: Fields) -> Any:
    is_median = call.kind == "medfilt1d_ng"
    fields |= _error_fields(sums, call.ai.empty) | {
        "method_called": "sigma_clip_ng",
        "compute_engine": str(call.method),
        "unit": call.binning.units[0],
        "error_model": call.error_model,
        "percentile": call.arguments["percentile" if is_median else "thres"],
    }
    if is_median:
        count = fields["count"]
        if call.method.split_lower != "no":
            # One pixel is kept, or the two between which the percentile falls.
            squared = fields["sum_normalization"] ** 2
            count = (count > 0) * (2 - np.isclose(squared, fields["sum_normalization2"], 1e-6, 0))
        fields["count"] = np.rint(count).astype(np.int32)
    sigma = None if is_median and not fields["sum_variance"].any() else fields["sem"]
    return Integrate1dResult(sums.radial, sums.mean(call.ai.empty), sigma)


def make_result(call: Call, sums: Sums) -> Any:
    fields = {
        "sum_signal": sums.of(SIGNAL),
        "sum_normalization": sums.of(NORMALIZATION),
        "count": sums.of(COUNT),
    }
    make = _robust_curve if call.rejects_outliers else _cake if call.binning.is_cake else _curve
    result = make(call, sums, fields)
    fields |= _origins(call) | {"method": call.method, "dummy": call.ai.empty}
    for name in ("polarization_factor", "normalization_factor", "metadata"):
        fields[name] = call.arguments[name]
    for name, value in fields.items():
        getattr(result, f"_set_{name}")(value)
    return result
