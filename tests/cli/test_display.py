import io
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from markerfit.cli import display
from markerfit.cli.app import app
from markerfit.runtime.events import Note, listening, progress


def shown_by(draw, terminal=False):
    console = display.LiteralConsole(file=io.StringIO(), force_terminal=terminal, width=100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(display, "console", console)
        draw()
    return console.file.getvalue()


@given(st.text(st.sampled_from("[]/bold:\\\x1b\x9b\r\x07\u202e31m"), min_size=1, max_size=12))
def test_text_is_shown_and_never_obeyed(text):
    expected = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    assert shown_by(lambda: display.say(text)) == expected + "\n"
    assert shown_by(lambda: display.show_table(pd.DataFrame({text: [text]}))).split() == [expected] * 2


def test_notes_come_once_and_the_gravest_first():
    notes = [Note("a"), Note("b", "alarm"), Note("a"), Note("c", "caution")]
    assert shown_by(lambda: display.show_notes(notes)).splitlines() == ["Warning: b", "Caution: c", "Note: a"]


def test_bars_are_drawn_only_on_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")

    def work():
        with listening(display.TerminalListener()), progress("Folds [red]", 4) as advance:
            advance(1)

    assert shown_by(work) == ""
    drawn = shown_by(work, terminal=True)
    assert all(part in drawn for part in ("Folds [red]", "25%", "left"))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_knows_commands_options_and_choices(shell):
    script = app.generate_completion(shell=shell)
    assert all(word in script for word in ("validate", "max-genes", "forward-svm", "quiet"))


def test_bash_completes_the_name_of_the_data(tmp_path):
    (tmp_path / "cohort.tsv").touch()
    script = app.generate_completion(shell="bash")
    ask = 'COMP_WORDS=(markerfit train coh); COMP_CWORD=2; _markerfit; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash"], input=f"{script}\n{ask}", cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "cohort.tsv\n"
