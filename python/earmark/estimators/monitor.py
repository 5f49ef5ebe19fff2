"""The record of a training run, which also decides when it ends."""

import sys
from collections import deque

# A relative fall in the log-likelihood that is no more than rounding.
ROUNDING = 1e-8


class ConvergenceMonitor:
    """Follows the log-likelihood. For another rule, override `converged` and set `monitor_`.

    Attributes
    ----------
    history
        The log-likelihood before each step.
    iter
        How many steps were taken.
    """

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def _reset(self) -> None:
        self.history.clear()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Record a step. If `verbose`, print its number, log-likelihood and gain to stderr."""
        self.history.append(log_prob)
        self.iter += 1
        if self.verbose:
            print(f"{self.iter:10d} {log_prob:16.8f} {self._gain():+16.8f}", file=sys.stderr)

    def _gain(self) -> float:
        return self.history[-1] - self.history[-2] if len(self.history) > 1 else float("nan")

    @property
    def converged(self) -> bool:
        """Whether the last step gained under `tol`. A fall, or running out of steps, is not it."""
        gain = self._gain()
        return bool(gain < self.tol and gain > -ROUNDING * max(abs(self.history[-2]), 1))

    def __repr__(self) -> str:
        fields = vars(self) | {"history": list(self.history)}
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in sorted(fields.items()))})"
