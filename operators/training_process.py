"""Run `footfall train` in another Python, and follow it without waiting for it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ..motion.errors import FootfallError

ENTRY = Path(__file__).resolve().parent.parent / "__main__.py"


class Run:
    """Its output goes to a log beside the pack, so that it can never block on a full pipe."""

    def __init__(self, python: str, engine: str, clips: Path, out: Path, minutes: float) -> None:
        if not python or (program := shutil.which(python)) is None:
            problem = f'"{python}" is not a program' if python else "No Python is chosen for training"
            raise FootfallError(f"{problem}. In Footfall's preferences, choose a Python that has torch.")
        if not clips.is_dir():
            raise FootfallError(f"{clips} is not a folder. Choose a folder of clips.")
        self.out, self.log, self.cancelled = out, out.with_name(f"{out.name}.log"), False
        command = [program, str(ENTRY), "train", engine, str(clips), "--out", str(out), "--minutes", f"{minutes:g}"]
        # Blender's own Python settings would point the other one at the wrong library.
        environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("wb") as log:
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.STDOUT,
                    env=environment | dict.fromkeys(("PYTHONUTF8", "PYTHONUNBUFFERED", "PYTHONSAFEPATH"), "1"),
                )
        except OSError as error:
            raise FootfallError(f"Training cannot start: {error}. Check the Python and the pack's folder.") from error

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def succeeded(self) -> bool:
        return self.process.poll() == 0

    def status(self) -> tuple[str, float]:
        """A line to show, and the share that is done."""
        text = self.log.read_text("utf-8", "replace") if self.log.exists() else ""
        skipped = f", and skipped some clips: see {self.log.name}" * ("\nSkipped" in f"\n{text}")
        if self.running:
            stage, share = (re.findall(r"^(Preparing|Training): (\d+)%", text, re.M) or [("Starting", "0")])[-1]
            return f"{stage}: {share}%", int(share) / 100
        if self.succeeded:
            return f"Made {self.out.name}{skipped}", 1.0
        if self.cancelled:
            return "Cancelled. Press Train to go on from there", 0.0
        return f"Failed: {(text.strip().splitlines() or ['it said nothing'])[-1].removeprefix('footfall: ')}", 0.0

    def cancel(self) -> None:
        self.cancelled = self.running
        self.process.kill()
        self.process.wait()


latest: list[Run] = []  # at most one
