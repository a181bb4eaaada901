"""`solve --recipe paper` and `--init-from`."""

SMALL = ("--recipe", "paper", "--points", 50, "--boundary-points", 20, "--adam-steps", 3)


def test_a_paper_run_is_scored_saved_and_continued_in_more_dimensions(cli):
    more = ("--lbfgs-steps", 0, "--no-plots")
    first = cli.json("solve", "poisson-5d", *SMALL, *more, "--width", 6, "--out", "a", status=3)
    assert (first["status"], first["method"], first["steps"]) == ("finished", "3d", 3)
    assert first["trainable_parameters"] == 3 * 6 + 7 * 6 + 7
    assert first["relative_l2"] > 0.5
    text = cli("solve", "poisson-10d", *SMALL, *more, "--init-from", "a", status=3).stdout
    assert "67 parameters" in text
    assert "Adam took 3 of 3 steps" in text


def test_bad_options_are_explained(cli):
    assert "Did you mean 'paper'" in cli.error("solve", "burgers", "--recipe", "papr")
    assert "paper recipe" in cli.error("solve", "burgers", "--adam-steps", 5)
    assert "float64" in cli.error("solve", "burgers", "--recipe", "paper", "--dtype", "float")
    assert "nowhere" in cli.error("solve", "burgers", "--init-from", "nowhere")
