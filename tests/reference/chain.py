"""The recursions on a chain in plain Python, all in logs. `scores` is `[frame][state]`."""

import math

from tests.reference.mixtures import log, log_sum


def forward_rows(start, transitions, scores):
    """ln P(frames up to t, state at t)."""
    states, rows = range(len(start)), []
    for frame in scores:
        if rows:
            prior = [
                log_sum([rows[-1][i] + log(transitions[i][j]) for i in states]) for j in states
            ]
        else:
            prior = [log(p) for p in start]
        rows.append([prior[j] + frame[j] for j in states])
    return rows


def backward_rows(transitions, exit, scores):
    """ln P(frames after t | state at t)."""
    states, rows = range(len(exit)), [[log(p) for p in exit]]
    for frame in reversed(scores[1:]):
        after = [frame[j] + rows[0][j] for j in states]
        rows.insert(
            0, [log_sum([log(transitions[i][j]) + after[j] for j in states]) for i in states]
        )
    return rows


def forward(start, transitions, exit, scores):
    last = forward_rows(start, transitions, scores)[-1]
    return log_sum([score + log(p) for score, p in zip(last, exit, strict=True)])


def filtered(start, transitions, scores):
    rows = forward_rows(start, transitions, scores)
    return [[math.exp(score - log_sum(row)) for score in row] for row in rows]


def smoothed(start, transitions, exit, scores):
    """The posteriors `[frame][state]`, and the expected uses of each arc."""
    states, total = range(len(start)), forward(start, transitions, exit, scores)
    alpha, beta = forward_rows(start, transitions, scores), backward_rows(transitions, exit, scores)
    posteriors = [
        [math.exp(a[i] + b[i] - total) for i in states] for a, b in zip(alpha, beta, strict=True)
    ]

    def uses(i, j):
        steps = zip(alpha, scores[1:], beta[1:], strict=False)
        return sum(
            math.exp(a[i] + log(transitions[i][j]) + s[j] + b[j] - total) for a, s, b in steps
        )

    return posteriors, [[uses(i, j) for j in states] for i in states]


def path_score(start, transitions, exit, scores, path):
    total = log(start[path[0]]) + log(exit[path[-1]])
    total += sum(log(transitions[path[t - 1]][path[t]]) for t in range(1, len(path)))
    return total + sum(frame[state] for frame, state in zip(scores, path, strict=True))


def short_time_viterbi(
    start, transitions, exit, scores, max_delay=None, labels=None, beam=math.inf
):
    """Keep every survivor's whole path.

    Gives the best final path's labels, the frames that were forced, and how many frames were
    decided after each one arrived.
    """
    states = range(len(start))
    labels = labels or list(states)
    survivors, forced, n_decided, done = {}, [], [], 0

    def best(candidates):
        return max(candidates, key=lambda candidate: candidate[0])  # The first, if tied.

    for t, frame in enumerate(scores):
        reached = {}
        for j in states:
            ways = [
                (score + log(transitions[i][j]), path) for i, (score, path) in survivors.items()
            ]
            score, path = best(ways) if t else (log(start[j]), [])
            reached[j] = (score + frame[j], [*path, labels[j]])
        least = best(reached.values())[0] - beam
        survivors = {j: way for j, way in reached.items() if way[0] >= least and way[0] > -math.inf}
        while done <= t:
            if len({path[done] for _, path in survivors.values()}) > 1:
                if max_delay is None or t - done < max_delay:
                    break
                label = best(survivors.values())[1][done]
                survivors = {j: way for j, way in survivors.items() if way[1][done] == label}
                forced.append(done)
            done += 1
        n_decided.append(done)
    path = best((score + log(exit[j]), path) for j, (score, path) in survivors.items())[1]
    return path, forced, n_decided
