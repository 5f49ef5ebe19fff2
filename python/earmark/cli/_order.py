"""The options that say which sound to expect after which, for `learn` and `listen`."""

from collections.abc import Callable
from pathlib import Path

import click


def order_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `cues` and `order`."""
    cues = click.option(
        "--cues",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="Expect these labels, one a line, in order.",
    )
    order = click.option(
        "--order",
        type=click.Choice(["any", "takes"]),
        help="Expect any order, or one like that of the takes.  [default: the model's, or any]",
    )
    return cues(order(command))
