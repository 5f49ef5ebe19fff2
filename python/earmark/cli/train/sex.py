"""`earmark train sex`: female and male voices."""

from earmark.cli.train._radio import classifier_command

command = classifier_command("sex", "Learn to tell female voices from male ones.")
