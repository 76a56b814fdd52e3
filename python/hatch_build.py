"""Build the Go program into the wheel. GOOS and GOARCH choose another platform."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The program is static, so it needs no C library. Go 1.27 needs macOS 13.
PLATFORM_TAGS = {
    ("linux", "amd64"): "manylinux2014_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux2014_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_13_0_x86_64",
    ("darwin", "arm64"): "macosx_13_0_arm64",
    ("windows", "amd64"): "win_amd64",
    ("windows", "arm64"): "win_arm64",
}


class GoBuild(BuildHookInterface):  # type: ignore[type-arg]
    """Compiles tunereg-serve, and tags the wheel with its platform."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Run before the wheel is written."""
        system, machine, suffix = self._run_go("env", "GOOS", "GOARCH", "GOEXE").splitlines()
        name = "tunereg-serve" + suffix
        self._build_directory = tempfile.TemporaryDirectory()
        if version == "editable":
            executable = Path(self.root, "python", "tunereg", name)
        else:
            executable = Path(self._build_directory.name, name)
            build_data["force_include"][str(executable)] = f"tunereg/{name}"
        flags = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w"]
        self._run_go("build", *flags, "-o", str(executable), "./commands/cmd/tunereg-serve")

        # Without GOOS the wheel is for this Python, which may not be of Go's own architecture.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        if "GOOS" in os.environ:
            platform = PLATFORM_TAGS[system, machine]
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False

    def finalize(self, *_: object) -> None:
        """Run after the wheel is written."""
        self._build_directory.cleanup()

    def _run_go(self, *arguments: str) -> str:
        go = shutil.which("go")
        if go is None:
            message = "building tunereg requires Go 1.27 on the PATH; installing a wheel does not"
            raise RuntimeError(message)
        environment = os.environ | {"CGO_ENABLED": "0"}
        return subprocess.check_output([go, *arguments], cwd=self.root, env=environment, text=True)  # noqa: S603
