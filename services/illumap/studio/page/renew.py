"""Fetches the page's libraries with npm. Change a version here, then run `python -m illumap.studio.page.renew`."""

import shutil
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

VENDOR = Path(__file__).parent / "static" / "vendor"
PACKAGES = {
    "preact@11.3.0": {"LICENSE": "preact.txt", "dist/preact.mjs": "preact.js", "hooks/dist/hooks.mjs": "hooks.js"},
    "htm@3.1.1": {"LICENSE": "htm.txt", "dist/htm.mjs": "htm.js"},
    "@observablehq/plot@0.6.19": {"LICENSE": "plot.txt", "dist/plot.umd.min.js": "plot.js"},
    "d3@7.9.2": {"LICENSE": "d3.txt", "dist/d3.min.js": "d3.js"},
    "@picocss/pico@2.1.1": {"LICENSE.md": "pico.txt", "css/pico.min.css": "pico.css"},
    "@fontsource-variable/inter@6.0.3": {"LICENSE": "inter.txt", "files/inter-latin-wght-normal.woff2": "inter.woff2"},
}

if __name__ == "__main__":
    for package, files in PACKAGES.items():
        with TemporaryDirectory() as folder:
            subprocess.run([shutil.which("npm") or "npm", "pack", "--silent", package], cwd=folder, check=True)
            with tarfile.open(next(Path(folder).iterdir())) as packed:
                packed.extractall(folder, filter="data")
            for source, name in files.items():
                shutil.copyfile(Path(folder, "package", source), VENDOR / name)
