"""Each peer's own conda environment, made on first use."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def python_of(peer: str) -> str:
    command = [HERE / "../../environment", HERE / f"{peer}.yml"]
    return subprocess.check_output(command, text=True).strip() + "/bin/python"
