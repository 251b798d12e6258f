"""Loaded as sitecustomize, it moves a daemon's time of day by the seconds in the file `ahead` beside it."""

import pathlib
import time

_AHEAD = pathlib.Path(__file__).with_name("ahead")
_true_time = time.time


def _moved_time() -> float:
    return _true_time() + int(_AHEAD.read_bytes())


time.time = _moved_time
