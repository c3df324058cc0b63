# With a stock ROS 2 sourced, these targets use it. Otherwise they install ROS 2 wheels from PyPI.
SHELL := bash
PYTHON ?= python3

ifdef ROS_DISTRO
  VENV := $(CURDIR)/.venv-$(ROS_DISTRO)
  BUILD := .build/$(ROS_DISTRO)
  VENV_OPTIONS := --system-site-packages
  ROS_REQUIREMENTS := requirements/jazzy.txt
  PACKAGES := .
else
  VENV := $(CURDIR)/.venv
  BUILD := .build/wheels
  ROS_REQUIREMENTS := requirements/ros-wheels.txt
  PACKAGES := . trial/tf2_msgs
  CMAKE_ARGS := -G Ninja -DCMAKE_PROJECT_INCLUDE=$(CURDIR)/trial/drop_missing_includes.cmake
  export AMENT_PREFIX_PATH := $(VENV)
  export CMAKE_PREFIX_PATH := $(VENV)
endif

export PATH := $(VENV)/bin:$(PATH)
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
IN_WORKSPACE := source $(BUILD)/install/local_setup.bash &&

.PHONY: demo test test-nodes test-library bench lint build reference

demo: build
	@$(IN_WORKSPACE) python -m endosight_nodes.demo

# The nodes' tests mostly wait, so the library's run beside them, at a priority that cannot hold a node up.
test: lint build
ifdef TESTS
	$(IN_WORKSPACE) pytest $(TESTS)
else
	$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync test-nodes test-library
endif

test-nodes:
	$(IN_WORKSPACE) pytest test/ros

test-library:
	nice -n 19 pytest --ignore test/ros

bench: build
	@$(IN_WORKSPACE) python -m benchmarks $(BENCH)

lint: $(VENV)/installed
	ruff check .
	ruff format --check .
	mypy

build: $(VENV)/installed
	@python -m colcon --log-level error --log-base $(BUILD)/log build --paths $(PACKAGES) \
	  --build-base $(BUILD)/build --install-base $(BUILD)/install --symlink-install \
	  --cmake-args $(CMAKE_ARGS) -DPython3_EXECUTABLE=$(VENV)/bin/python -DBUILD_TESTING=OFF

reference: $(VENV)/installed
	python -m nodes.reference

$(VENV)/installed: pyproject.toml $(wildcard requirements/*.txt)
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(VENV)/bin/python -m pip install -r requirements/dev.txt -r $(ROS_REQUIREMENTS) -e .
	touch $@
