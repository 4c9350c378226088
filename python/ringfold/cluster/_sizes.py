"""How finely the work is cut, and how much of it makes a task."""

import math

# Workers end within a piece of each other, and differ in speed and in when they arrive.
_PIECES_A_WORKER = 8
_LEAST_PIECE_ROWS = 8
# With --stack-stats a part holds 48 bytes a pixel, and the pipeline drains after each.
_STACK_PIECES_A_WORKER = 2
_LEAST_STACK_PIECE_ROWS = 1000

# Between two tasks, a worker idles while its pipeline drains and dask's messages go round.
_SHORTEST_TASK_SECONDS = 1.0
_LONGEST_TASK_SECONDS = 30.0
MOST_PIECES_A_TASK = 256


def count_pieces(rows: int, rows_left: int, job_rows: int, workers: int, stack_stats: bool) -> int:
    """For a scan of `rows`, which are among the `rows_left` that no worker has been given yet.

    Parts have to be merged, so a scan stays whole while the others have enough to do meanwhile.
    """
    if workers == 1 or 2 * workers * rows <= rows_left:
        return 1
    if stack_stats:
        count = math.ceil(rows * workers * _STACK_PIECES_A_WORKER / job_rows)
        return max(min(count, workers, rows // _LEAST_STACK_PIECE_ROWS), 1)
    count = min(math.ceil(rows * workers * _PIECES_A_WORKER / job_rows), rows // _LEAST_PIECE_ROWS)
    return count - count % workers if count > workers else max(count, 1)


def task_rows(rows_left: int, workers: int, rows_per_second: float) -> float:
    """Tasks shrink towards the end. A worker's first, before its rate is known, is one piece."""
    shortest = min(rows_per_second * _SHORTEST_TASK_SECONDS, rows_left / workers)
    longest = rows_per_second * _LONGEST_TASK_SECONDS
    return min(max(rows_left / (2 * workers - 1), shortest), longest)
