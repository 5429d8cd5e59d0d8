# SPDX-License-Identifier: GPL-3.0-or-later
"""An installation and a .deb, both made from the build under test."""

import json
import os
import re
import shutil
import sys
from importlib.util import find_spec

import pytest

from installation import BUILD, ROOT, User, install, needs_build, output

pytestmark = needs_build


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Moved after installing, to a folder with a space in its name."""
    home = tmp_path_factory.mktemp("installed")
    install(home / "first")
    return User(home, (home / "first").rename(home / "my prefix"))


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps") or sys.base_prefix != "/usr":
        pytest.skip("a .deb needs dpkg-dev and the distribution's own GNU Radio")
    folder = tmp_path_factory.mktemp("deb")
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("gr-gpudsp_*.deb")
    return package


@pytest.fixture(scope="module")
def unpacked(deb):
    output("dpkg-deb", "--extract", deb, deb.parent / "root")
    return User(deb.parent, deb.parent / "root/usr")


@pytest.fixture(params=["installed", "unpacked"])
def user(request):
    return request.getfixturevalue(request.param)


def test_the_command_finds_a_tone_with_nothing_set_up(user):
    command = user.prefix / "bin/gpudsp"
    (user.home / "tone.cs8").write_bytes(bytes([64, 0, 0, 64, 192, 0, 0, 192]) * 1024)
    options = ["--format", "ci8", "--rate", "1e6", "--fft-size", "256", "--json"]
    peak = json.loads(user.run(command, "spectrum", "tone.cs8", *options).splitlines()[0])
    assert peak["frequency"] == pytest.approx(250e3, abs=1)
    assert peak["level"] == pytest.approx(-6.02, abs=0.01)


def test_python_loads_nothing_from_the_checkout(user):
    code = "from gnuradio import gpudsp; print(open('/proc/self/maps').read())"
    maps = user.run_with_prefix(sys.executable, "-c", code)
    ours = set(re.findall(r"/.*/(?:lib[\w-]*gpudsp|gpudsp/_)[^/\n]*$", maps, re.MULTILINE))
    assert len(ours) == 4
    assert all(path.startswith(str(user.prefix)) for path in ours)


def test_every_python_file_is_installed(user):
    sources = ROOT / "python/gpudsp"
    (package,) = user.prefix.glob("lib*/python*/*/gnuradio/gpudsp")
    wanted = {path.relative_to(sources) for path in sources.rglob("*.py")}
    got = {path.relative_to(package) for path in package.rglob("*.py")}
    assert got == {path for path in wanted if path.parts[0] != "qa"}
    cached = f"__pycache__/{{}}.{sys.implementation.cache_tag}.pyc"
    assert all((package / path.parent / cached.format(path.stem)).is_file() for path in got)


@pytest.mark.skipif(not find_spec("gnuradio.grc"), reason="Companion is not installed")
def test_companion_finds_the_blocks_and_examples(user):
    user.run_with_prefix("grcc", user.prefix / "share/gnuradio/examples/gpudsp/spectrum.grc")
    assert "gpudsp.spectrum_averager(" in (user.home / "spectrum.py").read_text()


def test_the_cpp_examples_build_with_find_package(installed):
    programs = installed.build(installed.prefix / "share/gnuradio/examples/gpudsp/cpp")
    assert installed.run(programs / "with_blocks").endswith("-20.0 dB in bin 640\n")
    assert installed.run(programs / "with_engines") == "-20.0 dB at 125000 Hz\n"
    assert "libgnuradio" not in installed.run("ldd", programs / "with_engines")


def test_the_engines_are_found_without_gnu_radio(user):
    (user.home / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.22)
        project(alone CXX)
        find_package(gnuradio-gpudsp REQUIRED COMPONENTS engines)
        get_target_property(headers gnuradio::gpudsp-engines INTERFACE_INCLUDE_DIRECTORIES)
        message(STATUS "headers: ${headers}")"""
    )
    without = "-DCMAKE_DISABLE_FIND_PACKAGE_Gnuradio=ON"
    log = user.run_with_prefix("cmake", "-S", ".", "-B", "alone", "-G", "Ninja", without)
    assert f"headers: {user.prefix}/include\n" in log


def test_the_deb_depends_on_what_it_loads(deb):
    depends = output("dpkg-deb", "--field", deb, "Depends")
    assert "librte" not in depends  # Even if this build has dpdk_source.
    for name in ("libfftw3-single3", "libgnuradio-runtime3.10", "gnuradio (", "python3-numpy"):
        assert name in depends
    assert f"python3 (<< 3.{sys.version_info.minor + 1})" in depends


def test_the_deb_puts_the_package_where_python_looks(unpacked):
    code = "import site; print(*site.getsitepackages())"
    searched = unpacked.run(sys.executable, "-c", code).split()
    (site,) = unpacked.prefix.glob("lib/python*/*")
    assert "/" + os.path.relpath(site, unpacked.prefix.parent) in searched
