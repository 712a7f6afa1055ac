"""Seeded pictures of duodenal mucosa, for the demo and the tests. They show no patient."""

from villi.synthetic.clinic import write_clinic
from villi.synthetic.frames import Frame, clip, frame
from villi.synthetic.patients import GRADES, View, study, write_study

__all__ = ["GRADES", "Frame", "View", "clip", "frame", "study", "write_clinic", "write_study"]
