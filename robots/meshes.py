"""Read the triangles of the STL, OBJ and COLLADA files that robots are drawn with."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, unit
from ..motion.errors import FootfallError
from . import xml_file
from .description import Surface, find_mesh

MOST_BYTES = 500_000_000  # of all of one robot's mesh files
STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


class MeshFiles:
    """One robot's meshes. Each file is read once."""

    def __init__(self, *folders: Path) -> None:
        """The first folder is that of the description."""
        self.folders, self.bytes = list(folders), 0
        self.read: dict[str, Surface | None] = {}

    def get(self, name: str) -> Surface | None:
        """None if the file is missing, damaged or of another format."""
        if name not in self.read:
            path = find_mesh(name, self.folders)
            self.read[name] = self._read(path) if path else None
        return self.read[name]

    def _read(self, path: Path) -> Surface | None:
        self.bytes += path.stat().st_size
        if self.bytes > MOST_BYTES:
            raise FootfallError(f"Its meshes are over {MOST_BYTES // 10**6} MB in all. Use simpler ones.")
        try:
            corners = {".stl": _stl, ".obj": _obj, ".dae": _collada}[path.suffix.lower()](path.read_bytes())
        except (OSError, ValueError, LookupError, RecursionError, FootfallError):
            return None
        return _welded(corners) if len(corners) and np.isfinite(corners).all() else None


def _welded(corners: Array) -> Surface:
    """From (triangles, 3, 3) corners."""
    points = np.ascontiguousarray(corners.reshape(-1, 3), np.float32)
    _, first, numbers = np.unique(points.view("V12").ravel(), return_index=True, return_inverse=True)
    triangles = numbers.reshape(-1, 3)
    return Surface(points[first].astype(float), triangles[(triangles != np.roll(triangles, 1, 1)).all(1)])


def _stl(data: bytes) -> Array:
    count = int.from_bytes(data[80:84], "little")
    if count and len(data) >= 84 + count * STL_TRIANGLE.itemsize:
        return np.frombuffer(data, STL_TRIANGLE, count, 84)["corners"]
    return np.array(re.findall(rb"vertex\s+(\S+)\s+(\S+)\s+(\S+)", data), float).reshape(-1, 3, 3)


def _fans(corners: Array, counts: Array) -> Array:
    """(triangles, 3) from polygons, whose `corners` come one after another."""
    triangles = np.maximum(counts - 2, 0)
    firsts = np.repeat(np.cumsum(counts) - counts, triangles)
    steps = np.arange(len(firsts)) - np.repeat(np.cumsum(triangles) - triangles, triangles)
    return corners[np.column_stack([firsts, firsts + steps + 1, firsts + steps + 2])]


def _obj(data: bytes) -> Array:
    points: list[list[bytes]] = []
    corners, counts = [], []
    for kind, *words in filter(None, map(bytes.split, data.splitlines())):
        if kind == b"v":
            points.append(words[:3])
        elif kind == b"f":
            numbers = [int(word.partition(b"/")[0]) for word in words]
            corners += [each - 1 if each > 0 else each + len(points) for each in numbers]
            counts.append(len(numbers))
    return np.array(points, float).reshape(-1, 3)[_fans(np.array(corners, int), np.array(counts, int))]


def _collada(data: bytes) -> Array:
    """In metres. As in ROS, the file's up axis is ignored."""
    root = xml_file.parse(xml_file.decoded(data))
    named = {f"#{each.get('id')}": each for each in root.iter() if each.get("id")}
    size = root.find("asset/unit")
    metres = np.diag([*[1.0 if size is None else float(size.get("meter", 1))] * 3, 1])
    scenes = root.findall("library_visual_scenes/visual_scene")[:1]
    return np.concatenate([each for scene in scenes for each in _instances(scene, metres, named)])


def _numbers(element: Element | None, kind: type = float) -> Array:
    return np.array([] if element is None else (element.text or "").split(), kind)


def _instances(node: Element, matrix: Array, named: dict[str, Element]) -> Iterator[Array]:
    for child in node:
        if child.tag == "matrix":
            matrix = matrix @ _numbers(child).reshape(4, 4)
        elif child.tag == "scale":
            matrix = matrix @ np.diag([*_numbers(child), 1])
        elif child.tag == "translate":
            matrix = matrix @ quat.to_transforms(quat.identity(1), _numbers(child))[0]
        elif child.tag == "rotate":
            turn = quat.from_axis_angle(unit(_numbers(child)[:3]), np.radians(_numbers(child)[3:]))
            matrix = matrix @ quat.to_transforms(turn, np.zeros(3))[0]
        elif child.tag in ("node", "instance_node"):
            yield from _instances(child if child.tag == "node" else named[child.attrib["url"]], matrix, named)
        elif child.tag == "instance_geometry":
            for faces in named[child.attrib["url"]].iterfind("mesh/*"):
                if faces.tag in ("triangles", "polylist") and faces.find("p") is not None:
                    yield _faces(faces, named) @ matrix[:3, :3].T + matrix[:3, 3]


def _faces(faces: Element, named: dict[str, Element]) -> Array:
    inputs = {each.attrib["semantic"]: each.attrib for each in faces.iterfind("input")}
    stride = 1 + max(int(each.attrib["offset"]) for each in faces.iterfind("input"))
    corners = _numbers(faces.find("p"), int)[int(inputs["VERTEX"]["offset"]) :: stride]
    source = named[inputs["VERTEX"]["source"]].findall("input[@semantic='POSITION']")[0].attrib["source"]
    points = _numbers(named[source].find("float_array")).reshape(-1, 3)
    counts = _numbers(faces.find("vcount"), int) if faces.tag == "polylist" else np.full(len(corners) // 3, 3)
    return points[_fans(corners, counts)]
