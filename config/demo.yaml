# The demo's graph, for both `make demo` and demo.launch.py. It ends when the last node does.
# Every node also reads sim_rig.yaml. Paths are relative to the run's folder.
- executable: sim_robot
  parameters: {map: ../input/airway/lumen.map, oct_hz: 25.0}
- executable: oct_stabilizer
- executable: localizer
  parameters: {map: ../input/airway/lumen.map}
- executable: mosaicker
- executable: camera
  namespace: microscope
  parameters: {source: ../input/microscope/video.avi}
- executable: pullback
- executable: viewer
- executable: demo_director
  parameters: {truth: ../input}
