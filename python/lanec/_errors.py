"""The error for what can't be traced, and its place in the user's code."""

import sys
from types import FrameType, TracebackType


class TraceError(TypeError):
    """The function does something that lanec can't compile. The message says where, and what to write instead."""

    __module__ = "lanec"


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in ("lanec", "numpy")


def at_users_line(message: str) -> TraceError:
    """An error whose message starts with the user's innermost line that is now running."""
    frame = sys._getframe()
    while frame.f_back is not None and not _is_users(frame):
        frame = frame.f_back
    return TraceError(f"{frame.f_code.co_filename}:{frame.f_lineno}: {message}")


def ending_at_users_line(error: TraceError) -> TraceError:
    """Drops the frames inside lanec from the end of the error's traceback."""
    last: TracebackType | None = None
    traceback = error.__traceback__
    while traceback is not None:
        if _is_users(traceback.tb_frame):
            last = traceback
        traceback = traceback.tb_next
    if last is not None:
        last.tb_next = None
    return error
