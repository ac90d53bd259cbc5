"""The rules that keep QGIS and the engine apart."""

import ast
import configparser
import inspect
import re
import runpy
import subprocess
import sys

import pytest

import silvakey
from silvakey import engine
from silvakey.engine.benchmarks.figure import Setting
from silvakey.engine.benchmarks.works import commands, dock_requests
from silvakey.engine.contract.jobs.commands import DOCK_JOBS, JOBS
from silvakey.tests.support import ROOT


def imports_of(folder):
    """Every import under the folder, as a dotted name from the root."""
    for path in (ROOT / folder).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else ()
                yield from (
                    ".".join(filter(None, [*base, node.module, a.name])) for a in node.names
                )


def loaded_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


@pytest.mark.parametrize("folder", ["plugin", "ui"])
def test_qgis_sees_only_the_contract_of_the_engine(folder):
    outside = {
        name for name in imports_of(folder) if name.partition(".")[0] not in sys.stdlib_module_names
    }
    allowed = ("engine.contract.", "plugin.", "qgis.") + (
        ("ui.", "numpy") if folder == "ui" else ("ui.dock", "ui.engine_dialog")
    )
    assert {name for name in outside if not name.startswith(allowed)} == set()


def test_the_contract_needs_only_the_standard_library():
    outside = {
        n
        for n in imports_of("engine/contract")
        if n.partition(".")[0] not in sys.stdlib_module_names
    }
    assert {name for name in outside if not name.startswith("engine.contract.")} == set()
    assert "numpy" not in loaded_after("import silvakey.engine, silvakey.plugin.runtime.client")


def test_the_engine_knows_nothing_of_qgis():
    assert [
        n
        for n in imports_of("engine")
        if n.startswith(("qgis", "PyQt", "plugin", "ui.", "silvakey"))
    ] == []


def test_networks_and_their_benchmark_need_no_file_library():
    loaded = loaded_after(
        "from silvakey.engine import load_model; load_model('pnw-drone', 'cpu')\n"
        "import silvakey.engine.benchmarks.bench, silvakey.engine.benchmarks.networks"
    )
    assert not loaded & {"laspy", "pyproj", "pyogrio", "shapely", "platformdirs"}


def test_help_inspect_and_segment_do_not_import_torch(plot, tmp_path):
    loaded = loaded_after(
        "from silvakey.engine.cli import main\n"
        f"assert main(['inspect', {str(plot)!r}]) == 0\n"
        f"assert main(['segment', {str(plot)!r}, '--out', {str(tmp_path / 'out')!r}]) == 0"
    )
    assert not loaded & {"torch", "pandas", "requests"}


def test_a_calling_program_keeps_its_libraries_and_settings(plot, tmp_path):
    loaded = loaded_after(
        "import gc; from silvakey import engine; gc.set_threshold(500, 9, 8)\n"
        f"engine.segment({str(plot)!r}, out={str(tmp_path / 'out')!r})\n"
        "assert gc.get_threshold()[:2] == (500, 9)"
    )
    assert {"pandas", "requests"} <= loaded


@pytest.mark.parametrize("command", JOBS)
def test_every_command_is_a_function_with_its_parameters(command):
    function, described = getattr(engine, command), JOBS[command].parameters()
    assert set(inspect.signature(function).parameters) == {*described, "progress"}
    assert all(f"{name}: " in function.__doc__ for name in described)


def test_the_functions_are_generated_from_todays_jobs():
    generator = runpy.run_path(str(ROOT / "scripts/generate_api.py"))
    assert generator["source"]() == generator["TARGET"].read_text(encoding="utf-8")


def test_every_package_goes_into_the_wheel():
    listed = set(
        re.findall(
            r'^    "(silvakey[\w.]*)",$', (ROOT / "pyproject.toml").read_text(), re.MULTILINE
        )
    )
    found = {
        ".".join(["silvakey", *path.parent.relative_to(ROOT).parts])
        for folder in ("engine", "plugin", "ui")
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert listed == found | {"silvakey"}


def test_the_plugin_and_the_package_have_one_version():
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt")
    assert metadata["general"]["version"] == silvakey.__version__


def test_the_benchmark_times_every_command(data, tmp_path):
    setting = Setting(data, "cpu", tmp_path)
    timed = {work.command: work for work in (*commands(setting), *dock_requests(setting))}
    assert set(JOBS) | set(DOCK_JOBS) == {*timed, "view", "bench"}
    assert all(isinstance(work.plain(), dict) for work in timed.values())


def test_bundled_models_load_without_torchs_compiler():
    """Most arithmetic on the meta device imports it, which takes most of a second."""
    loaded = loaded_after(
        "from silvakey.engine import load_model\n"
        "from silvakey.engine.contract.catalogue import catalogue\n"
        "[load_model(name, 'cpu') for name, each in catalogue().items() if each.bundled]"
    )
    assert not loaded & {"torch._dynamo", "sympy"}


def test_the_benchmark_of_stages_reports_each_stage_of_a_run(data):
    measured = {each["what"] for each in engine.bench(parts=["stages"], data=data).records}
    assert {"classify plot 8: ground", "classify plot 8: rasters"} <= measured
