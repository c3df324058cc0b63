# All tests, those of the launch files included, on a stock ROS 2. This workflow has not been run yet.
name: jazzy
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container:
      image: ros:jazzy
      options: --shm-size 2g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the system's part
        run: |
          apt-get update
          apt-get install -y python3-venv ros-jazzy-launch-pytest ros-jazzy-tf2-ros-py \
            ros-jazzy-cv-bridge ros-jazzy-sensor-msgs-py ros-jazzy-tf-transformations
      - name: Test
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
        run: |
          source /opt/ros/jazzy/setup.bash
          make test
