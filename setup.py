"""List the packages for setuptools. pyproject.toml cannot find them, because the repository's root is the package."""

from setuptools import find_packages, setup

setup(packages=["footfall", *(f"footfall.{name}" for name in find_packages())])
