"""A group of commands, one a module, each imported only when it is called."""

import pkgutil
from importlib import import_module
from typing import Any

import click


class ModuleGroup(click.Group):
    """Offers the `command` of each public module in `package`, under the module's name."""

    def __init__(self, package: str, **options: Any) -> None:
        super().__init__(context_settings={"help_option_names": ["-h", "--help"]}, **options)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(import_module(self.package).__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{self.package}.{cmd_name}").command
        return command
