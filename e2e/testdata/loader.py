"""Print what Salt's own loader makes of config directories.

Standard input is {"dirs": [...], "options": [...]}. The output has each directory's options, null where
the daemon would not start, and the name of every option that this release knows.
"""

import json
import logging
import os
import sys
from typing import Optional

import salt.config
import salt.syspaths


def load(directory: str, names: list[str]) -> Optional[dict[str, object]]:
    # Each directory stands for the default one, where minion_id is looked for.
    salt.syspaths.CONFIG_DIR = directory
    try:
        opts = salt.config.minion_config(os.path.join(directory, "minion"), ignore_config_errors=False)
    except (Exception, SystemExit):
        return None
    return {name: opts[name] for name in names if name in opts}


def main() -> None:
    logging.disable(logging.CRITICAL)
    request = json.load(sys.stdin)
    answers = {directory: load(directory, request["options"]) for directory in request["dirs"]}
    known = {*salt.config.VALID_OPTS, *salt.config.DEFAULT_MINION_OPTS, *salt.config.DEFAULT_MASTER_OPTS}
    json.dump({"answers": answers, "known": sorted(known)}, sys.stdout, default=list)


main()
