from benchmarks.plan import Measure, Step, file_measures, live_steps
from benchmarks.synthetic.shapes import ShapeName


def test_with_no_option_every_measure_is_taken():
    live = {measure for step in live_steps([], [], []) for measure in step.measures}

    assert live | set(file_measures([], [], [])) == set(Measure)


def test_a_measure_on_files_starts_no_server():
    assert live_steps([], [], [Measure.DUMPS]) == []


def test_churn_comes_after_the_restart_that_needs_an_unchanged_cluster():
    steps = live_steps([300], [], [Measure.CHURN, Measure.RESTART])

    assert steps == [Step(ShapeName.ORDINARY, 300, [Measure.RESTART, Measure.CHURN])]
