"""Runs jobs through Salt's own LocalClient, without the start-up cost of the `salt` command.

Each connection to the Unix socket named by the first argument carries one JSON request and its answer.
A forked child serves it, so a frozen or restarted master harms no later request.
"""

from __future__ import annotations

import contextlib
import json
import os
import socketserver
import sys
import time
from typing import Any

import salt.client
import salt.config
import salt.transport.tcp
import salt.transport.zeromq
import salt.utils.args

with contextlib.suppress(ImportError):  # Releases before 3005 lack it.
    import salt.channel.client


def run(request: dict[str, Any]) -> Any:
    """Return the job's result, or its id. A request without a minion only proves that the master serves."""
    timeout = request["timeout"]
    client = salt.client.LocalClient(os.path.join(request["config_dir"], "master"))
    if not request["minion"]:
        client.pub("nobody", "test.ping", timeout=timeout)
        return True
    args = salt.utils.args.parse_input(request["args"] or [])
    job = client.run_job(request["minion"], request["function"], args, timeout=timeout, listen=True)
    if not job:
        raise LookupError("the master published no job")
    if request["no_wait"]:
        return job["jid"]
    tag = f"salt/job/{job['jid']}/ret/{request['minion']}"
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        if event := client.event.get_event(wait=0.5, tag=tag):
            return event["return"]
    raise TimeoutError("the minion did not return")


class Handler(socketserver.StreamRequestHandler):
    """Serves one request."""

    def handle(self) -> None:
        try:
            answer = {"result": run(json.loads(self.rfile.readline()))}
        except Exception as error:  # Salt raises many kinds, and the caller treats them alike.
            answer = {"error": repr(error)}
        self.wfile.write(json.dumps(answer, default=str).encode())
        os._exit(0)


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    """Forks for each request."""


Server(sys.argv[1], Handler).serve_forever()
