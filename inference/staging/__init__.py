"""Staging: turn proxies that are out of reach into key poses, which an engine then walks to."""
