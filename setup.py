"""The pure-Python wheel, which `pyproject.toml` describes. colcon builds from `CMakeLists.txt` instead."""

from setuptools import setup

setup(options={"build": {"build_base": ".build/wheel"}})  # `build/` is colcon's.
