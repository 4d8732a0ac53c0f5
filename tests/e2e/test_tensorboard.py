import math

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import api_pb2, metadata


def test_tensorboard_reads_the_curves_and_the_hyperparameters(project):
    script = """
        x = trimtab.params()["x"]
        for step in (1, 2, 300):
            trimtab.report(step=step, loss=x / step, note="text", eval={"gap": float("nan")})
        sys.exit(int(os.environ["TRIMTAB_TRIAL_ID"]))
    """
    space = {"x": {"type": "float", "low": 0, "high": 1}, "name": "é", "on": True, "sizes": [[1, 2]]}
    project.sweep(python=script, space=space, limits={"trials": 2})
    project.run()
    assert "name it with -o" in project.cli("export", "--format", "tensorboard", code=2).stderr
    for _ in range(2):
        project.cli("export", "--format", "tensorboard", "-o", "runs")

    for trial, status in zip(project.trials(), (api_pb2.STATUS_SUCCESS, api_pb2.STATUS_FAILURE), strict=True):
        run = EventAccumulator(str(project.path / f"runs/trial-{trial['id']}")).Reload()
        x = trial["params"]["x"]
        assert run.Tags()["scalars"] == ["loss", "eval.gap"]
        assert [(event.step, event.value) for event in run.Scalars("loss")] == [
            (step, pytest.approx(x / step)) for step in (1, 2, 300)
        ]
        assert math.isnan(run.Scalars("eval.gap")[0].value)
        contents = run.PluginTagToContent(metadata.PLUGIN_NAME)
        start = metadata.parse_session_start_info_plugin_data(contents[metadata.SESSION_START_INFO_TAG])
        found = {name: getattr(value, value.WhichOneof("kind")) for name, value in start.hparams.items()}
        assert found == {"x": x, "name": "é", "on": True, "sizes": "[1,2]"}
        assert metadata.parse_session_end_info_plugin_data(contents[metadata.SESSION_END_INFO_TAG]).status == status
