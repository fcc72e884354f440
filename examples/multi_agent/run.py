"""Triage, research and billing agents, each in a process of its own.

    python examples/multi_agent/run.py

It needs no key: the agents are scripted. They share a temporary file, or the store at PRECOMPACT_URL.
"""

import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path


def main():
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        environment = {
            **os.environ,
            "PRECOMPACT_URL": os.environ.get("PRECOMPACT_URL") or f"sqlite:///{Path(folder, 'store.db')}",
            # So that no real agent named "billing" on the same store gets these handoffs.
            "PRECOMPACT_NAMESPACE": f"example-{secrets.token_hex(4)}",
        }

        def start(agent):
            command = [sys.executable, "-u", Path(__file__).with_name(f"{agent}.py")]
            process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        # A subscription hears only what comes after it, so triage starts once the others are listening.
        for specialist in [start("research"), start("billing")]:
            if not (listening := specialist.stdout.readline()):
                return specialist.wait()
            print(listening, end="", flush=True)
        triage = start("triage")
        for line in triage.stdout:
            print(line, end="", flush=True)
        return triage.wait()


if __name__ == "__main__":
    sys.exit(main())
