import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
COURSE = ["datasets", "docs", "exercises", "flashcards", "notebooks", "questions", "solutions"]
CONSTRAINTS = (ROOT / "constraints.txt").read_text(encoding="utf-8")


def test_the_conda_environment_matches_pyproject():
    conda = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))
    *packages, pip = conda["dependencies"]
    *from_pip, project = pip["pip"]
    # conda-forge's plain matplotlib brings Qt with it, and its plain nbconvert brings pandoc.
    pins = dict(
        re.split("=+", re.sub("-(base|core)=(?!=)", "=", pin))
        for pin in [*packages, *from_pip]
        if pin != "pip"
    )
    assert pins.pop("python") in SpecifierSet(PROJECT["requires-python"])
    needed = {r.name: r.specifier for r in map(Requirement, PROJECT["dependencies"])}
    allowed = needed | {r.name: r.specifier for r in map(Requirement, EXTRAS["test"])}
    assert set(needed) <= set(pins)
    assert [name for name, version in pins.items() if version not in allowed[name]] == []
    assert project == "--editable ."
    assert conda["channels"] == ["conda-forge", "nodefaults"]


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_every_requirement_has_one_pin_that_satisfies_it(python, platform):
    machine = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "sys_platform": platform,
        "os_name": "nt" if platform == "win32" else "posix",
    }
    pins = {}
    for line in CONSTRAINTS.splitlines():
        if not line.startswith("#"):
            pin = Requirement(line)
            (exact,) = pin.specifier
            assert exact.operator == "=="
            if pin.marker is None or pin.marker.evaluate(machine):
                assert pin.name not in pins
                pins[pin.name] = exact.version
    for group in [PROJECT["dependencies"], *EXTRAS.values()]:
        for requirement in map(Requirement, group):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert ("pywinpty" in pins) == (platform == "win32")


def imported_by(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        code = (cell.source for cell in nbformat.reads(text, 4).cells if cell.cell_type == "code")
        return set(re.findall(r"^\s*(?:import|from) (\w+)", "\n".join(code), re.MULTILINE))
    nodes = [*ast.walk(ast.parse(text))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


@pytest.mark.parametrize(
    ("pattern", "extras"),
    [
        ("coursekit/**/*.py", ["anki", "site"]),
        ("[nse]*/*.ipynb", []),
        ("tests/*.py", ["anki", "test"]),  # what `python course.py test` installs
    ],
)
def test_all_that_is_imported_is_declared(pattern, extras):
    requirements = [*PROJECT["dependencies"], *(line for name in extras for line in EXTRAS[name])]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    ours = {"coursekit", *(path.stem for path in ROOT.glob("*/*.py")), "benchmarks"}
    modules = {module for path in ROOT.glob(pattern) for module in imported_by(path)}
    assert "pandas" in modules
    # An extra may not be installed, and this module's name is not its package's.
    providers = {"markdown_it": ["markdown-it-py"], **packages_distributions()}
    assert [
        module
        for module in sorted(modules - ours - sys.stdlib_module_names)
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    ] == []


def test_the_package_imports_without_its_extras():
    """The search for doctests imports every module, and a student has no Sphinx."""
    paths = (path.relative_to(ROOT) for path in ROOT.glob("coursekit/**/[!_]*.py"))
    modules = [".".join(path.with_suffix("").parts) for path in paths]
    absent = dict.fromkeys(["docutils", "genanki", "markdown_it", "myst_nb"])
    code = f"import sys; sys.modules.update({absent}); import {', '.join(modules)}"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_the_pins_name_no_host():
    assert "://" not in CONSTRAINTS


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The unpacked wheel of a copy of the project in which a learner has left files."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for folder in ["coursekit", "LICENSES", "tests", *COURSE]:
        if (ROOT / folder).exists():  # git keeps no empty folder
            shutil.copytree(ROOT / folder, source / folder)
    for file in [".gitignore", "pyproject.toml", "LICENSE", *ROOT.glob("*.md"), *ROOT.glob("*.py")]:
        shutil.copy(ROOT / file, source)
    for folder in COURSE:
        (source / folder / ".ipynb_checkpoints").mkdir(parents=True, exist_ok=True)
        for file in ["probe.ipynb", "needle_sharing.csv", ".ipynb_checkpoints/old.ipynb"]:
            (source / folder / file).touch()
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=source, check=True)
    (wheel,) = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(target)
    return target


def test_the_wheel_adds_one_top_level_name(installed):
    metadata, shared = (f"coursekit-{PROJECT['version']}.{kind}" for kind in ("dist-info", "data"))
    assert {path.name for path in installed.iterdir()} == {"coursekit", metadata, shared}
    assert [path.name for path in (installed / shared / "data").iterdir()] == ["share"]
    assert (installed / metadata / "licenses/LICENSES/CC-BY-4.0.txt").is_file()


@pytest.mark.parametrize("folder", COURSE)
def test_the_wheel_carries_the_course_but_no_private_files(installed, folder):
    carried = {path.name for path in (installed / "coursekit" / folder).iterdir()}
    lessons = {path.name for path in (ROOT / folder).glob("*.ipynb")}
    assert carried >= {"probe.ipynb", *lessons}
    assert not carried & {"needle_sharing.csv", ".ipynb_checkpoints"}


def test_the_wheel_loads_its_own_data(installed, tmp_path):
    code = "import coursekit.data as d; print(len(d.load('sharks'))); print(d.DATA_FOLDER)"
    env = os.environ | {"PYTHONPATH": str(installed), "PYTHONUTF8": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env)
    assert output.decode().splitlines() == ["54", str(installed / "coursekit" / "datasets")]
