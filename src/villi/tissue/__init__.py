"""Find the usable tissue in an endoscopy frame, and blank what must not be exported."""

from villi.tissue.overlays import Overlays
from villi.tissue.usable import Cause, Tissue, blanked, exportable, field_size, find_tissue, is_frame

__all__ = ["Cause", "Overlays", "Tissue", "blanked", "exportable", "field_size", "find_tissue", "is_frame"]
