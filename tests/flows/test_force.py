import pytest

import riskweave
from riskweave.flows.jobs.stage_names import is_stage_name


@pytest.mark.parametrize("name", ["fusoin", "fit_wrods", "read_table", "scores", "fusion #x", ""])
def test_a_mistyped_stage_is_refused_before_any_work(dataset, tmp_path, name):
    started = []
    with pytest.raises(riskweave.InputError, match="there is no stage"):
        riskweave.run(dataset, tmp_path / "out", force=[name], direct=True, progress=started.append)
    assert not started and not (tmp_path / "out").exists()


def test_every_stage_that_runs_can_be_named(dataset, quick, tmp_path):
    stages = []
    how = {"direct": True, "progress": stages.append}
    settings = quick | {"views": ["words", "peers"], "part_mb": 0.1}
    model = riskweave.run(dataset, tmp_path / "run", settings=settings, **how).model
    riskweave.score(dataset, model, tmp_path / "score", **how)
    assert len(stages) > 50 and not [s.name for s in stages if not is_stage_name(s.name)]
