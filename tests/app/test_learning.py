import time

import cv2
import numpy as np
import pytest

from tests.app.conftest import SIZE
from villi import VilliError, synthetic
from villi.app.edits import Accept, Carry, Polygon, Stroke, Undo
from villi.app.pictures import Place


def truth(number):
    return synthetic.frame("Marsh 3c", seed=number, **SIZE).lesion


def outline(app, name, region, label, seconds=0):
    points = max(cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    app.post_edit(Polygon(name, seconds, label, (points[:, 0] / (320, 280)).tolist()))


def paint(app, number, swapped=False):
    lesion, healthy = ("healthy", "lesion") if swapped else ("lesion", "healthy")
    app.post_edit(Polygon(f"P{number}_a.png", 0, healthy, [(0, 0), (1, 0), (1, 1), (0, 1)]))
    outline(app, f"P{number}_a.png", truth(number), lesion)


def settled(app):
    learner, deadline = app.workspace.learner, time.monotonic() + 120
    learner.start()
    while not learner.settled:
        assert time.monotonic() < deadline and learner.status()["state"] != "failed", learner.status()
        time.sleep(0.05)
    return learner.status()


def dice(app, number):
    found = app.workspace.heat_map(Place(f"P{number}_a.png")).suspicion > 0.5
    return 2 * (found & truth(number)).sum() / (found.sum() + truth(number).sum())


@pytest.fixture
def app(app, monkeypatch):
    monkeypatch.setattr("villi.app.learner.PAUSE_SECONDS", 0)
    monkeypatch.setattr("villi.app.sample.PER_VIDEO", 2)
    monkeypatch.setattr("villi.app.draft.SETTLED_STEPS", 40)
    monkeypatch.setattr("villi.app.draft.FOLD_STEPS", 40)
    app.store.save_study(method="ladder")
    return app


def test_the_map_follows_the_paint_and_forgets_what_is_undone(app):
    app.post_edit(Stroke("P1_a.png", 0, "lesion", [(0.5, 0.5)], 0.05))
    assert settled(app)["message"] == "Paint some healthy tissue too."
    with pytest.raises(VilliError, match="no outline"):
        app.post_edit(Accept("P3_a.png", 0))
    paint(app, 1)
    assert "two patients" in settled(app)["accuracy"]
    learned = dice(app, 1)
    paint(app, 1, swapped=True)
    settled(app)
    assert learned > 0.8 and dice(app, 1) < 0.2
    app.post_edit(Undo())
    app.post_edit(Undo())
    settled(app)
    assert dice(app, 1) == learned


def test_accuracy_is_of_other_patients_and_never_of_an_accepted_outline(app):
    paint(app, 1)
    paint(app, 3)
    before = settled(app)["accuracy"]
    assert before.patients == 2 and min(before.sensitivity, before.specificity) > 0.6
    app.post_edit(Accept("P5_a.png", 0))
    app.post_edit(Stroke("P5_a.png", 0, "healthy", [(0.5, 0.9)], 0.05))
    assert app.get_labels()["labels"][-1].origin == "model"
    assert settled(app)["accuracy"] == before
    paint(app, 3, swapped=True)  # a model that had seen both patients could still fit both
    after = settled(app)["accuracy"]
    assert after.sensitivity + after.specificity < 1


def test_proposals_pass_over_painted_frames_and_do_not_repeat(app):
    paint(app, 1)
    settled(app)
    while app.workspace.learner.sample.due:
        time.sleep(0.05)
    proposed = [tuple(app.get_proposal().values()) for _ in range(7)]
    assert len(set(proposed)) == 7 and ("P1_a.png", 0) not in proposed


def test_paint_is_carried_along_the_motion_and_stops_at_other_paint(app):
    frames = list(synthetic.clip(frames=100, seed=1, **SIZE))
    app.post_edit(Stroke("P1_clip.mp4", 47 / 25, "healthy", [(0.5, 0.5)], 0.05))
    outline(app, "P1_clip.mp4", frames[50].lesion, "lesion", seconds=2)
    assert app.post_edit(Carry("P1_clip.mp4", 2))["message"] == "Carried to 7 frames."
    carried = app.workspace.painted(app.workspace.locate(Place("P1_clip.mp4", 55 / 25))[0])["lesion"]
    assert (carried & frames[55].lesion).sum() / (carried | frames[55].lesion).sum() > 0.85
    assert [label.origin for label in app.get_labels()["labels"]] == ["drawn"] * 2 + ["carried"] * 7
