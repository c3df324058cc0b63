import ast
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import endosight
from nodes.reference import generated_files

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


def test_command_line_loads_no_heavy_library():
    code = "import sys, endosight.cli.app; print({'numpy', 'cv2', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_parameter_files_and_page_follow_the_settings():
    for path, text in generated_files().items():
        assert (ROOT / path).read_text() == text, "run `make reference`"


def test_ros_package_has_the_librarys_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == endosight.__version__
