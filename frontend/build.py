"""The build hook: bundles the front end and packs the guides."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# workbench/cli/guides.py lays out the same.
GUIDES = ("notebooks/*.*", "golden/*/*.json*", "golden/*/.git*", "golden/*/files/*", "golden/*.md", "docs/*.md")


class FrontEnd(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        from_sdist = (root / "PKG-INFO").exists()
        if not from_sdist:
            bundle(root / "frontend")
        if self.target_name == "wheel" and version != "editable":
            for pattern in GUIDES:
                for file in root.glob(pattern):
                    if file.is_file():
                        build_data["force_include"][str(file)] = f"workbench/course/{file.relative_to(root).as_posix()}"


def bundle(folder: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise RuntimeError("Building the workbench's front end needs Node.js 26 or later. Put its npm on PATH.")
    subprocess.run([npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
    subprocess.run(["node", "bundle.js"], cwd=folder, check=True)
