import numpy as np

import villi
from villi import synthetic


def test_the_demo_goes_from_images_to_a_target_in_the_lesion(tmp_path):
    facts = (done := villi.demo(tmp_path)).to_dict()
    accuracies = [method["accuracy"] for method in facts["methods"].values()]
    assert facts["synthetic"]
    assert 0.6 < max(accuracies) < 0.98
    assert np.ptp(accuracies) > 0.1
    frame, clip = facts["inputs"]
    assert synthetic.frame("Marsh 3c", text=True).lesion[frame["targets"][0]["y"], frame["targets"][0]["x"]]
    assert clip["frames"] == 50
    for report in tmp_path / "report.html", tmp_path / "scan" / "report.html":
        assert "Synthetic data" in report.read_text(encoding="utf-8")
    assert villi.load(tmp_path / "synthetic.villi").synthetic
    assert (tmp_path / facts["data"]).exists()
    assert facts["study"]["methods"]["ladder"]["per_patient"]["auc"] > 0.85
    assert "Key frames" in (tmp_path / "study" / "report.html").read_text(encoding="utf-8")
    assert str(done).endswith(f"villi open {tmp_path / 'clinic'}")
