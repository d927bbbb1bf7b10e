from poliprompt.progress import bar, note


def test_a_bar_that_a_note_drew_is_erased(capsys):
    with bar("Reading", 3):
        note("Loading.")
    assert not capsys.readouterr().err.rstrip("\r").split("\r")[-1].strip()
