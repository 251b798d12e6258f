"""Puts the Windows alive check in use on any platform."""

from salt.modules.win_status import master

__all__ = ["master"]
