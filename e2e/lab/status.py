"""Makes the installed win_status.py the alive check of a Linux minion."""

import importlib.util

import salt.minion  # win_status.py uses it without importing it.


def master(master: str | None = None, connected: bool = True) -> bool | None:
    """Load the file anew for each check, as the spawned job processes of a Windows minion do."""
    spec = importlib.util.find_spec("salt.modules.win_status")
    win_status = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(win_status)
    win_status.__salt__ = __salt__
    win_status.__opts__ = __opts__
    return win_status.master(master=master, connected=connected)
