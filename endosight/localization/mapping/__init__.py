"""From a CT, a mask or a mesh to the lumen that a map is made of; start at `sources`."""
