"""pyFAI's calls, with its argument names, defaults and result attributes. pyFAI is not needed.

An argument that cannot be honoured raises. docs/pyfai.md lists what is covered, and what differs.
"""

from ringfold.compat._azimuthal_integrator import AzimuthalIntegrator, load
from ringfold.compat._multi_geometry import MultiGeometry

__all__ = ["AzimuthalIntegrator", "MultiGeometry", "load"]
