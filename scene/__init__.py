"""The animator's objects: paths, proxies, footprints, the ground and the set."""
