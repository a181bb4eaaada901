"""Train one peer in this fresh process until it meets its target or its limit.

    python -m peers.neural FOLDER

The folder holds job.json and key.npz, and receives outcome.json.
"""

import json
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
from peers.neural.referee import Key, Referee
from peers.neural.statements import STATEMENTS

folder = Path(sys.argv[1])
job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
statement, key = STATEMENTS[job["problem"]], Key(**np.load(folder / "key.npz"))
referee = Referee(statement, key, job["target"], job["limit"], job["launched"])
import_module(f"peers.neural.with_{job['peer']}").train(
    statement, referee, job["seed"], **job["settings"]
)
outcome = {"seconds": referee.seconds, "records": referee.records, "version": version(job["peer"])}
(folder / "outcome.json").write_text(json.dumps(outcome), encoding="utf-8")
