# SPDX-License-Identifier: GPL-3.0-or-later
"""Installs the build under test, and works with it as a user outside the checkout would."""

import os
import subprocess
from pathlib import Path

import pytest
from gnuradio.gpudsp import _engines

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(_engines.__file__).parents[3]

needs_build = pytest.mark.skipif(
    not (BUILD / "cmake_install.cmake").exists(), reason="the package is not in a build folder"
)


def output(*words, **options):
    """What a command that must succeed prints."""
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(prefix):
    # Naming the component spares install_manifest.txt, which lists the user's own installation.
    output("cmake", "--install", BUILD, "--prefix", prefix, "--component", "Unspecified")


class User:
    """Someone with an empty home folder, and no path into the checkout or its build."""

    def __init__(self, home, prefix):
        self.home, self.prefix = home, prefix
        ours = ("PYTHONPATH", "GRC_BLOCKS_PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
        self.environment = {key: value for key, value in os.environ.items() if key not in ours}
        path = [part for part in os.get_exec_path() if not Path(part).is_relative_to(BUILD)]
        self.environment |= {"HOME": str(home), "PATH": os.pathsep.join(path)}

    def run(self, *words):
        return output(*words, env=self.environment, cwd=self.home)

    def run_with_prefix(self, *words):
        script = self.prefix / "share/gr-gpudsp/env.sh"
        return self.run("bash", "-euc", '. "$1"; shift; "$@"', "bash", script, *words)

    def build(self, project):
        """Builds a CMake project, and returns the folder of its programs."""
        build = self.home / f"build-{project.name}"
        self.run_with_prefix("cmake", "-S", project, "-B", build, "-G", "Ninja")
        self.run("cmake", "--build", build)
        return build
