"""Stands in for the one call of psutil's that Wine 8 cannot answer."""

import psutil._psutil_windows as native
import win32api
import win32con
import win32process


def executable_of(pid: int) -> str:
    rights = win32con.PROCESS_QUERY_INFORMATION | win32con.PROCESS_VM_READ
    return win32process.GetModuleFileNameEx(win32api.OpenProcess(rights, False, pid), 0)


native.proc_exe = executable_of
