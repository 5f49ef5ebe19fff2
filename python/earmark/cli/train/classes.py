"""`earmark train classes`: speech, music, silence, or your own classes of sound."""

from earmark.cli.train._radio import classifier_command

command = classifier_command(
    "classes", "Learn classes of sound. Name those with talk speech or speech+..."
)
