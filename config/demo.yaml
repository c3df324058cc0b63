# The demo's graph, for both `make demo` and demo.launch.py. It ends when the last node does.
# Paths are relative to the run's folder. Each camera waits for its pipeline and for the monitor.
- executable: oct_stabilizer
- executable: localizer
  parameters: {map: ../input/airway/lumen.map}
- executable: mosaicker
- executable: camera
  namespace: oct
  parameters: {source: ../input/oct/scan.tif, wait_for_subscribers: 2}
- executable: camera
  namespace: endoscope
  parameters: {source: ../input/airway/video.avi, calibration: ../input/airway/camera.yaml, wait_for_subscribers: 2}
- executable: camera
  namespace: microscope
  parameters: {source: ../input/microscope/video.avi, wait_for_subscribers: 2}
- executable: demo_monitor
  parameters: {truth: ../input}
