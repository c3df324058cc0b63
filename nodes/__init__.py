"""Thin ROS 2 wrappers around the pipelines, installed as `endosight_nodes`."""
