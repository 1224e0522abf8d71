"""The body as a MuJoCo model. Nothing in it has a name, and no XML is written."""

import logging
import sysconfig
from importlib.util import find_spec
from typing import Any

import numpy as np

from ...inference.runtime import native
from ...motion import quat
from ...motion.errors import FootfallError
from ...motion.skeleton import FPS, GRAVITY
from . import body as anatomy
from .body import SEGMENTS, Motor
from .build import Build

SUBSTEPS = 2
FRICTION = 1.0
SPECK = 0.004  # metres
# What a shape is, and so what it meets.
WORLD, LEFT_LEG, RIGHT_LEG, TRUNK, ARM = (1 << bit for bit in range(5))
BODY = slice(1, 1 + len(SEGMENTS))  # among the model's bodies

# The assist is six motors on the pelvis: forces along the world's axes, then torques about its own.
ASSIST = slice(-6, None)
ASSIST_STIFFNESS = np.array([1500.0, 1500.0, 4000.0, 900.0, 900.0, 400.0])
ASSIST_DAMPING = np.array([450.0, 450.0, 600.0, 130.0, 130.0, 50.0])
ASSIST_LIMITS = np.array([0.5 * anatomy.WEIGHT, 0.5 * anatomy.WEIGHT, 1.5 * anatomy.WEIGHT, 300.0, 300.0, 120.0])


def library(user: str = "The ragdoll") -> Any:
    """The mujoco module. It is imported on first use, so that only its `user` pays for it."""
    if sysconfig.get_platform() == "win-arm64" and not find_spec("mujoco"):
        raise FootfallError(
            f"{user} needs MuJoCo, which is not made for Windows on ARM. Use Blender for x64, which Windows can "
            "emulate, with Footfall's x64 zip."
        )
    mujoco = native.load("mujoco", "MuJoCo")
    if mujoco.get_mju_user_warning() is None:  # its own handler leaves a log file in the current folder
        mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)
    return mujoco


def body_spec(build: Build) -> Any:
    """A model specification that holds the body alone. Each segment has its capsules, and then its hulls."""
    mujoco = library()
    spec = mujoco.MjSpec()
    spec.compiler.degree = True
    spec.option.timestep, spec.option.gravity = 1 / FPS / SUBSTEPS, [0, 0, -GRAVITY]
    # This integrator is implicit in the motors and the contacts, which is what lets the step be so long.
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.tolerance, spec.option.iterations = 1e-4, 20
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET | mujoco.mjtDisableBit.mjDSBL_ISLAND
    spec.default.geom.friction[0] = FRICTION
    spec.default.geom.solref = [0.012, 1.0]
    spec.default.geom.solimp[:3] = [0.95, 0.99, 0.002]
    spec.default.geom.contype, spec.default.geom.conaffinity = WORLD, 0
    bodies = {"": spec.worldbody}
    for number, segment in enumerate(SEGMENTS):
        bodies[segment.role] = _add_segment(spec, bodies[segment.parent], build, number)
    for axis, gain in enumerate(build.assist_gains):
        motor = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target="root", gear=np.eye(6)[axis])
        motor.biastype, motor.biasprm[2] = mujoco.mjtBias.mjBIAS_AFFINE, -ASSIST_DAMPING[axis] * gain
        motor.forcelimited, motor.forcerange = True, [-ASSIST_LIMITS[axis], ASSIST_LIMITS[axis]]
    spec.add_sensor(type=mujoco.mjtSensor.mjSENS_SUBTREELINVEL, objtype=mujoco.mjtObj.mjOBJ_BODY, objname="hips")
    return spec


def _add_segment(spec: Any, parent: Any, build: Build, index: int) -> Any:
    mujoco, segment = library(), SEGMENTS[index]
    middle = quat.from_rotvec(np.array(anatomy.SHOULDER_MIDDLE.get(segment.role, (0.0, 0.0, 0.0))))
    body = parent.add_body(name=segment.role, pos=build.skeleton.offsets[index], quat=middle)
    body.explicitinertial, body.mass, body.ipos = True, build.masses[index], build.centres[index]
    body.fullinertia = build.inertias[index][[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    if not segment.parent:
        body.add_freejoint(name="root")
    for number, motor in enumerate(segment.motors):
        _add_motor(spec, body, motor, f"{segment.role}.{number}", build.gains[index])
    is_leg, is_left = segment.role.startswith(("thigh", "shin", "foot")), segment.role.endswith(".L")
    kind = (LEFT_LEG if is_left else RIGHT_LEG) if is_leg else ARM if "arm" in segment.role else TRUNK
    for shape in build.capsules[index]:
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            fromto=[*shape.start, *shape.end],
            size=[shape.radius, 0, 0],
            contype=kind,
            # Legs meet below the knee. Thighs that brush, as they do on many rigs, must not trip the body.
            conaffinity=WORLD | RIGHT_LEG * (kind == LEFT_LEG and segment.role != "thigh.L"),
        )
    for hull in (each for each in build.hulls if each.segment == index):
        # A speck is added in the middle, as MuJoCo refuses a flat mesh.
        corners = np.concatenate([hull.corners, hull.corners.mean(0) + SPECK * np.vstack([np.eye(3), -np.eye(3)])])
        mesh = spec.add_mesh(name=str(len(spec.meshes)), uservert=corners.ravel())
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, contype=0, conaffinity=WORLD)
    return body


def _add_motor(spec: Any, body: Any, motor: Motor, name: str, gain: float) -> None:
    mujoco = library()
    kind = mujoco.mjtJoint.mjJNT_HINGE if motor.axis else mujoco.mjtJoint.mjJNT_BALL
    joint = body.add_joint(name=name, type=kind, axis=motor.axis or (0, 0, 1), range=motor.limits, limited=True)
    # The joint has the damping, not the motor: at its torque limit a motor's is no longer implicit, and it chatters.
    joint.armature, joint.damping[0] = 0.02 * gain, motor.damping * gain
    actuator = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target=name)
    if motor.axis:
        actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    else:
        actuator.gaintype, actuator.biastype = mujoco.mjtGain.mjGAIN_SO3, mujoco.mjtBias.mjBIAS_SO3
    actuator.gainprm[0], actuator.biasprm[:3] = motor.stiffness * gain, [0, -motor.stiffness * gain, 0]
    actuator.forcelimited, actuator.forcerange = (
        True,
        np.array([-1.0 if motor.axis else 0.0, 1.0]) * motor.torque * gain,
    )
