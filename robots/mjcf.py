"""Read an MJCF file. MuJoCo resolves its defaults, includes and frames, and the meshes are read apart from it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..motion import quat
from ..motion.arrays import Array
from ..motion.errors import FootfallError
from ..ragdoll.simulator import mujoco_model
from ..retarget.controls.rig import Place
from . import primitives
from .description import MOST_LINKS, Coupling, Joint, Link, Robot, Surface, closed_loop, is_finger
from .meshes import MeshFiles

SHOWN_GROUPS = 3  # MuJoCo's viewer draws the geoms of the groups under this


def read(text: str, path: Path) -> Robot:
    mujoco = mujoco_model.library("An MJCF file")
    try:
        spec = mujoco.MjSpec.from_string(text.lstrip())
    except ValueError:  # it may include other files, which MuJoCo finds from the path
        spec = _checked(mujoco.MjSpec.from_file, str(path))
    if len(spec.bodies) > MOST_LINKS:
        raise FootfallError(f"It has {len(spec.bodies):,} bodies, and a robot may have {MOST_LINKS:,}.")
    spec.modelfiledir = str(path.parent)
    meshes = _take_out_assets(mujoco, spec, MeshFiles(path.parent, path.parent / spec.meshdir))
    model = _checked(spec.compile)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hinges = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE]
    if model.nbody < 2:
        raise FootfallError("It has no bodies. Choose the file that holds the robot.")
    root = 1 + int(np.bincount(model.body_rootid[hinges], minlength=2)[1:].argmax())
    robot, owners = _links(mujoco, model, data, root)
    for geom in (each for each in spec.geoms if model.geom_bodyid[each.id] in owners):
        link, number = robot.links[owners[model.geom_bodyid[geom.id]]], geom.id
        name, surface = meshes.get(geom.name) or ("", _primitive(mujoco, model.geom(number)))
        is_shown = model.geom_group[number] < SHOWN_GROUPS
        if surface is None:
            link.lacks += [name] * bool(name and is_shown)
            continue
        material = model.geom_matid[number]
        colour = model.mat_rgba[material] if material >= 0 else model.geom_rgba[number]
        surface = replace(surface, colour=tuple(colour.tolist()))
        surface = surface.moved(quat.from_matrix(data.geom_xmat[number].reshape(3, 3)), data.geom_xpos[number])
        # Files often draw a mesh twice: once to be seen, and once to collide.
        is_new = not any(np.array_equal(each.points, surface.points) for each in link.visuals)
        (link.visuals if is_shown and is_new else link.colliders).append(surface)
    return replace(robot, name=spec.modelname)


def _checked(call: Any, *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except ValueError as error:
        raise FootfallError(f"MuJoCo cannot read it: {' '.join(str(error).split())}") from None


def _take_out_assets(mujoco: Any, spec: Any, files: MeshFiles) -> dict[str, tuple[str, Surface | None]]:
    """Make the model compile with no other file. Gives each mesh geom's file and surface, by the geom's name."""
    surfaces, found = {}, {}
    for mesh in spec.meshes:
        if surface := files.get(mesh.file) if mesh.file else None:
            surface = surface.moved(*Place(mesh.refquat / np.linalg.norm(mesh.refquat), mesh.refpos).inverse())
            surface = surface.scaled(np.array(mesh.scale))
        surfaces[mesh.name or Path(mesh.file).stem] = (mesh.file or mesh.name, surface)
    for number, geom in enumerate(spec.geoms):
        if geom.meshname or geom.hfieldname:
            geom.name = geom.name or f"footfall geom {number}"
            found[geom.name] = surfaces.get(geom.meshname, (geom.meshname, None))
            geom.type, geom.size, geom.meshname, geom.hfieldname = mujoco.mjtGeom.mjGEOM_SPHERE, [0.01] * 3, "", ""
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for each in (*spec.meshes, *spec.textures, *spec.hfields, *spec.skins):
        spec.delete(each)
    spec.compiler.discardvisual = spec.compiler.fusestatic = False
    spec.compiler.boundmass, spec.compiler.boundinertia, spec.compiler.balanceinertia = 1e-6, 1e-9, True
    return found


def _primitive(mujoco: Any, geom: Any) -> Surface | None:
    kinds, size = mujoco.mjtGeom, geom.size
    makers = {
        kinds.mjGEOM_BOX: lambda: primitives.box(size),
        kinds.mjGEOM_SPHERE: lambda: primitives.ellipsoid(size[:1]),
        kinds.mjGEOM_ELLIPSOID: lambda: primitives.ellipsoid(size),
        kinds.mjGEOM_CAPSULE: lambda: primitives.capsule(*size[:2]),
        kinds.mjGEOM_CYLINDER: lambda: primitives.cylinder(*size[:2]),
    }
    return makers.get(kinds(geom.type[0]), lambda: None)()


def _couplings(mujoco: Any, model: Any, bodies: Array, columns: dict[int, int]) -> dict[int, Coupling]:
    """By the joint that follows. Any other tie between two of the robot's bodies is a closed loop."""
    found, kinds = {}, mujoco.mjtEq
    for tie in np.flatnonzero(model.eq_active0):
        kind, ends = kinds(model.eq_type[tie]), np.array([model.eq_obj1id[tie], model.eq_obj2id[tie]])
        if kind == kinds.mjEQ_JOINT and all(each in columns for each in ends):
            found[int(ends[0])] = Coupling(columns[ends[1]], *model.eq_data[tie, 1::-1].tolist())
        elif kind in (kinds.mjEQ_CONNECT, kinds.mjEQ_WELD):
            ends = model.site_bodyid[ends] if model.eq_objtype[tie] == mujoco.mjtObj.mjOBJ_SITE else ends
            names = [model.body(each).name for each in ends]
            if np.isin(ends, bodies).all() and not all(is_finger(each) for each in names):
                raise closed_loop(f'an equality ties the body "{names[0]}" to "{names[1]}"')
    return found


def _links(mujoco: Any, model: Any, data: Any, root: int) -> tuple[Robot, dict[int, int]]:
    """The robot with no shapes, and the link that each body is part of."""
    kinds, bodies = mujoco.mjtJoint, np.flatnonzero(model.body_rootid == root)
    moving = np.flatnonzero(np.isin(model.jnt_bodyid, bodies) & (model.jnt_type != kinds.mjJNT_FREE)).tolist()
    columns = {joint: column for column, joint in enumerate(moving)}
    couplings = _couplings(mujoco, model, bodies, columns)
    links = [Link(model.body(root).name or "root", -1, data.xpos[root], np.zeros(3), None)]
    robot, owners, slides = Robot("", links, [], data.xquat[root]), dict[int, int](), dict[int, str]()
    for body in bodies.tolist():
        owner, slider = owners.get(model.body_parentid[body], 0), slides.get(model.body_parentid[body], "")
        own = [each for each in moving if model.jnt_bodyid[each] == body]
        for number in own:
            name, zero = model.joint(number).name or f"joint {number}", float(model.qpos0[model.jnt_qposadr[number]])
            limits = (model.jnt_range[number] - zero).tolist() if model.jnt_limited[number] else (-np.inf, np.inf)
            joint = Joint(name, columns[number], limits[0], limits[1], zero=zero, follows=couplings.get(number))
            if model.jnt_type[number] == kinds.mjJNT_BALL:
                raise FootfallError(f'"{name}" is a ball joint, which has no one angle. Make it three hinges.')
            if body == root:
                raise FootfallError(f'The joint "{name}" ties its root to the world. Give the root a free joint.')
            if model.jnt_type[number] == kinds.mjJNT_SLIDE:
                robot.sliders.append(joint)
                slider = name
            else:
                name = (number == own[-1] and model.body(body).name) or name
                links.append(Link(name, owner, data.xanchor[number], data.xaxis[number], joint, slides_on=slider))
                owner, slider = len(links) - 1, ""
        owners[body], slides[body] = owner, slider
        links[owner].masses.append((float(model.body_mass[body]), data.xipos[body]))
    return robot, owners
