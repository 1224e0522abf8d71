"""Read a URDF file."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..motion import quat
from ..motion.arrays import Array, norm, unit
from ..motion.errors import FootfallError
from ..retarget.controls.rig import Place
from . import primitives
from .description import GREY, MOST_LINKS, USUAL_SPEED, Coupling, Joint, Link, Robot, Surface, closed_loop
from .meshes import MeshFiles

HINGES, SLIDERS = ("revolute", "continuous"), ("prismatic",)
FURTHEST = 1e4  # metres or radians; a larger number in a place or a size is damage


def _damaged(element: Any, problem: str) -> FootfallError:
    return FootfallError(f"On line {element.line}, {problem}. Correct it there.")


def _numbers(element: Any, name: str, default: str | None, count: int = 3, most: float = FURTHEST) -> Array:
    text = default if element is None else element.get(name, default)
    if text is None:
        raise _damaged(element, f"<{element.tag}> has no {name}")
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.zeros(0)
    if len(values) != count or not (np.abs(values) <= most).all():
        wanted = f"{count} numbers" if count > 1 else "a number"
        raise _damaged(element, f'the {name} of <{element.tag}> is "{text[:60]}", which is not {wanted} of a sane size')
    return values


def _number(element: Any, name: str, default: str | None = None) -> float:
    return float(_numbers(element, name, default, 1, np.inf)[0])


def _origin(element: Any) -> Place:
    origin = element.find("origin")
    return Place(quat.from_euler(_numbers(origin, "rpy", "0 0 0"), "XYZ"), _numbers(origin, "xyz", "0 0 0"))


def _by_name(root: Any, tag: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for each in root.iterfind(tag):
        if not (name := each.get("name")) or name in found:
            raise _damaged(each, f'there is a second {tag} called "{name}"' if name else f"a {tag} has no name")
        found[name] = each
    return found


def _tree(links: dict[str, Any], joints: dict[str, Any]) -> tuple[str, dict[str, list[tuple[Any, str]]]]:
    """The root link, and each link's joints with their children."""
    above: dict[str, str] = {}
    below = defaultdict(list)
    for name, joint in joints.items():
        ends = [None if (end := joint.find(tag)) is None else end.get("link") for tag in ("parent", "child")]
        for tag, end in zip(("parent", "child"), ends):
            if end not in links and (tag, end) != ("parent", "world"):
                lack = f'the {tag} "{end}", which is not a link of the file' if end else f"no {tag}"
                raise _damaged(joint, f'the joint "{name}" has {lack}')
        parent, child = map(str, ends)
        if child in above:
            raise closed_loop(f'the link "{child}" hangs from both "{above[child]}" and "{name}"')
        above[child] = name
        below[parent].append((joint, child))
    tops = [name for name in below if name not in above]
    reached = list(tops)
    for name in reached:
        reached += [child for _, child in below.get(name, ())]
    if ring := [name for name in above if name not in reached]:
        raise closed_loop(f'the joint "{above[ring[0]]}" hangs from a ring of links that has no root')
    if len(tops) > 1:
        raise _damaged(links.get(tops[1], links.get(tops[0])), f'no joint connects "{tops[1]}" with "{tops[0]}"')
    return tops[0] if tops else next(iter(links)), below


def _joint(element: Any, columns: dict[str, int]) -> Joint:
    name, limit, mimic = element.get("name"), element.find("limit"), element.find("mimic")
    low, high = -np.inf, np.inf
    if element.get("type") != "continuous":
        if limit is None:
            raise _damaged(element, f'the joint "{name}" has no <limit>')
        low, high = _number(limit, "lower", "0"), _number(limit, "upper", "0")
        if low > high:
            raise _damaged(limit, f'the lower limit of "{name}" is over its upper one')
    follows = None
    if mimic is not None and mimic.get("joint") in columns:
        follows = Coupling(
            columns[mimic.get("joint")], _number(mimic, "multiplier", "1"), _number(mimic, "offset", "0")
        )
    # Exporters write a speed of zero where none was entered.
    return Joint(name, columns[name], low, high, abs(_number(limit, "velocity", "0")) or USUAL_SPEED, 0.0, follows)


def _surface(shape: Any, files: MeshFiles) -> Surface | None:
    if shape.tag == "mesh":
        scale = _numbers(shape, "scale", "1 1 1", 1 if len(shape.get("scale", "").split()) == 1 else 3)
        mesh = files.get(shape.get("filename", ""))
        return mesh and mesh.scaled(scale)
    if shape.tag == "box":
        return primitives.box(_numbers(shape, "size", None) / 2)
    if shape.tag == "sphere":
        return primitives.ellipsoid(_numbers(shape, "radius", None, 1))
    if shape.tag in ("cylinder", "capsule"):
        radius, length = (float(_numbers(shape, name, None, 1)[0]) for name in ("radius", "length"))
        return (primitives.cylinder if shape.tag == "cylinder" else primitives.capsule)(radius, length / 2)
    return None


def _add_parts(link: Link, element: Any, place: Place, files: MeshFiles, colours: dict[str, Any]) -> None:
    for inertial in element.iterfind("inertial"):
        link.masses.append((_number(inertial.find("mass"), "value", "0"), place.carry(_origin(inertial)).position))
    shown, lacking = len(link.visuals), list[str]()
    for tag, surfaces in (("visual", link.visuals), ("collision", link.colliders)):
        for part, shape in ((one, each) for one in element.iterfind(tag) for each in one.iterfind("geometry/*")):
            if surface := _surface(shape, files):
                own, material = part.find("material/color"), part.find("material")
                own = colours.get(material.get("name")) if own is None and material is not None else own
                colour = GREY if own is None else tuple(_numbers(own, "rgba", "0.6 0.6 0.6 1", 4).tolist())
                surface = replace(surface, colour=colour).moved(*place.carry(_origin(part)))
                surfaces.append(surface)
                if tag == "collision" and shape.tag == "mesh" and lacking and len(link.visuals) == shown:
                    link.visuals.append(surface)
                    lacking.clear()
            elif tag == "visual":
                lacking.append(shape.get("filename", shape.tag))
    link.lacks += lacking


def read(root: Any, path: Path) -> Robot:
    for macro in (each for each in root if each.tag.startswith("xacro:")):
        raise FootfallError(f"It has a xacro macro on line {macro.line}. Expand it to plain URDF with xacro first.")
    elements, joints = _by_name(root, "link"), _by_name(root, "joint")
    if not elements or len(elements) > MOST_LINKS:
        raise FootfallError(f"It has {len(elements):,} links, and a robot may have from 1 to {MOST_LINKS:,}.")
    for closing in (*root.iterfind("loop_joint"), *root.iterfind("gazebo/joint[child]")):
        if closing.get("type") != "fixed" and closing.get("name") not in joints:
            raise closed_loop(f'the joint "{closing.get("name")}" on line {closing.line} joins two branches')
    top, below = _tree(elements, joints)
    place = Place(quat.IDENTITY, np.zeros(3))
    if len(below[top]) == 1 and (top == "world" or below[top][0][0].get("type") == "floating"):
        place, top = _origin(below[top][0][0]), below[top][0][1]
    moving = [name for name, each in joints.items() if each.get("type") in (*HINGES, *SLIDERS)]
    columns = {name: column for column, name in enumerate(moving)}
    files = MeshFiles(
        path.parent, *(path.parent / each.get("meshdir", "") for each in root.iterfind("mujoco/compiler"))
    )
    colours = {each.get("name"): each.find("color") for each in root.iter("material") if len(each)}

    robot = Robot(root.get("name") or path.stem, [Link(top, -1, place.position, np.zeros(3), None)], [], place.rotation)
    pending = [(top, place, 0, "")]
    for name, place, owner, slider in pending:
        _add_parts(robot.links[owner], elements.get(name, root), place, files, colours)
        for joint, child in below[name]:
            kind, own = joint.get("type"), place.carry(_origin(joint))
            if kind in HINGES:
                if norm(axis := _numbers(joint.find("axis"), "xyz", "1 0 0")) < 1e-9:
                    raise _damaged(joint, f'the axis of "{joint.get("name")}" has no direction')
                axis = quat.rotate(own.rotation, unit(axis))
                robot.links.append(Link(child, owner, own.position, axis, _joint(joint, columns), slides_on=slider))
                pending.append((child, own, len(robot.links) - 1, ""))
            elif kind in ("fixed", *SLIDERS):
                robot.sliders.extend([_joint(joint, columns)] if kind in SLIDERS else [])
                pending.append((child, own, owner, joint.get("name") if kind in SLIDERS else slider))
            else:
                raise _damaged(joint, f'the joint "{joint.get("name")}" is of the type "{kind}", and not a hinge')
    return robot
