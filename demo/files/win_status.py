"""The demo's stand-in for Salt's Windows status module, with the fault of 3006.8, 3006.9 and 3007.1.

Python never runs it. The stand-in minion reads it at each alive check, to learn which end of the socket to test.
"""

import psutil


def _get_connected_ips(port: int) -> set[str]:
    connected_ips: set[str] = set()
    for conn in psutil.net_connections():
        if conn.status == psutil.CONN_ESTABLISHED:
            if conn.laddr.port == port:
                connected_ips.add(conn.laddr.ip)
    return connected_ips


def master(master: str, port: int = 4505) -> bool:
    return master in _get_connected_ips(port)
