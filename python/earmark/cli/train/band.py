"""`earmark train band`: studio and telephone."""

from earmark.cli.train._radio import classifier_command

command = classifier_command("band", "Learn to tell studio speech from telephone speech.")
