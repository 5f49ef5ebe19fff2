from earmark.cli._group import ModuleGroup

command = ModuleGroup(__name__, name="train", help="Train a model on your own audio or text.")
