"""Windows' Python 3.11 and bpy 4.5 under Wine, with the C++ runtime of Blender 4.5 and 5.0 or with a current one."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

# The bpy wheel carries no C++ runtime, so Python's stands in for Blender's.
RUNTIMES = {"old": "vc14_runtime=14.29.30139", "new": "vc14_runtime>=14.44"}
PACKAGES = "bpy==4.5.* numpy==1.26.4 requests certifi charset-normalizer idna urllib3 zstandard".split()
# Wine has its own builds of these, which would hide what Microsoft's do.
MICROSOFT_DLLS = "concrt140,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,vcruntime140,vcruntime140_1"
# No prompts to install .NET or a browser engine, and no debugger that waits after a crash.
DISABLED = "mscoree,mshtml,winedbg.exe"
TIMEOUT_SECONDS = 900


def windows_path(path: Path) -> str:
    return "Z:" + str(path.resolve()).replace("/", "\\")


def unpack_wheels(requirements: list[str], folder: Path) -> None:
    """Download Windows wheels for Python 3.11, without their dependencies, and unpack them into `folder`."""
    with tempfile.TemporaryDirectory() as downloads:
        target = ["--python-version", "3.11", "--platform", "win_amd64", "--only-binary=:all:", "--dest", downloads]
        subprocess.run(
            [sys.executable, "-m", "pip", "-qq", "download", "--no-deps", *target, *requirements], check=True
        )
        for wheel in Path(downloads).iterdir():
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)


class Wine:
    """A Wine prefix, and a Python for each runtime, all kept in `home`."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.environment = os.environ | {
            "WINEPREFIX": str(home / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"{DISABLED}=",
            "LC_ALL": "C.UTF-8",  # Wine reads file names in the locale's encoding
        }
        for name in ("PYTHONPATH", "PYTHONHOME", "ORT_DISABLE_TELEMETRY", "DISPLAY"):
            self.environment.pop(name, None)

    def install(self) -> None:
        """Set everything up, unless an earlier call did so with the same versions."""
        receipt, versions = self.home / "installed", repr([RUNTIMES, PACKAGES])
        if receipt.exists() and receipt.read_text() == versions:
            return
        if not shutil.which("micromamba"):
            sys.exit("Windows' Python comes from conda-forge. Install micromamba, and run this again.")
        print(f"Installing Windows' Python and bpy into {self.home}, the first time only.", flush=True)
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir(parents=True)
        self._create_environment("new", "python=3.11", RUNTIMES["new"])
        unpack_wheels(PACKAGES, self.home / "new/Lib/site-packages")
        self._create_environment("old-runtime", "--no-deps", RUNTIMES["old"])
        shutil.copytree(self.home / "new", self.home / "old", copy_function=os.link)
        for library in (self.home / "old-runtime").rglob("*.dll"):
            for linked in (self.home / "old" / folder / library.name for folder in (".", "Library/bin")):
                linked.unlink(missing_ok=True)
                shutil.copy(library, linked)
        for command in (["wine", "winecfg", "-v", "win10"], ["wineserver", "--wait"]):
            subprocess.run(command, env=self.environment, check=True, capture_output=True)
        receipt.write_text(versions)

    def _create_environment(self, name: str, *specification: str) -> None:
        place = ["--root-prefix", str(self.home / "mamba"), "--prefix", str(self.home / name)]
        source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "--quiet", "--yes", *place, *source, *specification], check=True)

    def python(self, runtime: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """Run Python with an empty Blender profile. Paths among the arguments are given to it as Windows paths."""
        words = [windows_path(each) if isinstance(each, Path) else each for each in arguments]
        with tempfile.TemporaryDirectory(" Анна") as profile:  # a user's name need not be ASCII
            return subprocess.run(
                ["wine", self.home / runtime / "python.exe", "-u", "-X", "utf8", *words],  # UTF-8, as in Blender
                env=self.environment
                | {
                    "WINEDLLOVERRIDES": f"{DISABLED}=;{MICROSOFT_DLLS}=n",
                    "WINEPATH": windows_path(self.home / runtime / "Library/bin"),
                    "BLENDER_USER_RESOURCES": windows_path(Path(profile)),
                },
                cwd=profile,
                input="",
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
