import ast
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import endosight

ROOT = Path(__file__).parents[1]
PIPELINES = ("oct", "localization", "mosaic")


def imports(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (prefix + alias.name for alias in node.names)


def test_library_imports_nothing_from_ros():
    packages = {name.split(".")[0] for name in imports(ROOT / "endosight")}
    assert not [p for p in packages if p.endswith("_msgs") or p.startswith(("rcl", "ament", "endosight_"))]


def test_pipelines_do_not_import_each_other():
    for pipeline in PIPELINES:
        used = {name.split(".")[1] for name in imports(ROOT / "endosight" / pipeline) if "endosight." in name}
        assert used & set(PIPELINES) == {pipeline}


def test_pipelines_and_files_know_nothing_of_the_layers_above():
    above = {"runs", "report", "cli", "training", "sim"}
    for folder in *PIPELINES, "pullback", "io":
        used = {name.split(".")[1] for name in imports(ROOT / "endosight" / folder) if "endosight." in name}
        assert not used & (above if folder in PIPELINES else above | set(PIPELINES)), folder


def test_nothing_is_pickled_and_no_image_needs_cv_bridge():
    for folder in "endosight", "nodes":
        assert not {"pickle", "joblib", "cv_bridge"} & {name.split(".")[0] for name in imports(ROOT / folder)}
        assert not [
            path
            for path in (ROOT / folder).rglob("*.py")
            if re.search(r"torch\.load|pickle=True", path.read_text())
        ]


def test_command_line_loads_no_heavy_library():
    code = "import sys, endosight.cli.app; print({'numpy', 'cv2', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_parameter_files_and_pages_follow_the_settings(tmp_path):
    for folder in "config", "docs":
        (tmp_path / folder).mkdir()
    subprocess.run(
        [sys.executable, "-m", "nodes.reference"], cwd=tmp_path, env={"PYTHONPATH": ROOT}, check=True
    )
    made = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.glob("*/*")}
    assert len(made) == 7
    assert made == {path: (ROOT / path).read_text() for path in made}, "run `make reference`"


def test_ros_package_has_the_librarys_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == endosight.__version__
