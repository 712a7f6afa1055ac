"""Classify tissue by its texture, whatever the camera's distance.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that a command loads
only what it needs.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
