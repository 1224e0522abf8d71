"""What the characters of one run share: the set, the props that they move, and where they meet."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ..character import bone_map
from ..character.evaluator import world_matrices
from ..character.shot import Shot, SolvedChannels
from ..character.space import MotionSpace
from ..keyframes.recipe import Recipe
from ..motion.arrays import Array, Z, interpolate, unit
from ..motion.beats import EYE_HEIGHT, Gaze, Handling
from ..motion.errors import FootfallError, NoWay
from ..motion.obstacles import Passer, Surface
from ..motion.request import Request
from ..scene import beats, clips, ground, proxies, proxy_objects, sets
from ..scene.physics import colliders, throws
from ..scene.proxies import Marker
from . import lookup
from .baking import carried_props
from .baking.carried_props import CarriedProp
from .refining.key_poses import own_frames

MEETING_DROP = 0.42  # of an arm's length, from the shoulder down to where two characters' hands meet
BEHIND = 0.42  # standard metres from where two characters' hands meet to either one's head
GAZE_EVERY = 3  # frames at which a target that moves is looked up


def cast_of(rig: bpy.types.Object, scene: bpy.types.Scene, start: float, end: float) -> list[bpy.types.Object]:
    """The rig and all who share beats with it in the range. A giver comes before the taker."""
    cast, handed = [rig], []
    for each in cast:
        for marker in (one for one in proxies.gather(each, scene, start, end) if one.kind in beats.SHARED):
            own = marker.obj.footfall.proxy
            if own.partner is None or own.partner.name not in scene.objects or own.rig.name not in scene.objects:
                raise FootfallError(
                    f'The beat "{marker.obj.name}" on frame {own.frame} has lost its partner. '
                    "Choose another, or delete the beat."
                )
            cast += [one for one in (own.rig, own.partner) if one not in cast]
            handed += [(own.rig, own.partner, marker.obj.name)] * (own.kind == "HAND_OVER")
    ordered: list[bpy.types.Object] = []
    while waiting := [each for each in sorted(cast, key=lambda each: each.name) if each not in ordered]:
        if not (
            ready := [each for each in waiting if all(giver in ordered for giver, taker, _ in handed if taker == each)]
        ):
            raise FootfallError(
                f'The beat "{handed[-1][2]}" hands something back to a giver. '
                "Generate the frames up to it, and then the rest."
            )
        ordered.append(ready[0])
    return ordered


@dataclass(eq=False)
class Stage:
    scene: bpy.types.Scene
    cast: list[bpy.types.Object]
    props: dict[str, CarriedProp] = field(default_factory=dict)
    walked: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # scene frames, and the hips in the world
    has_handling: bool = False  # then props and partners depend on the whole shot, and Update remakes all of it

    def with_beats_and_set(
        self, request: Request, rig: bpy.types.Object, recipe: Recipe, shot: Shot, markers: list[Marker]
    ) -> Request:
        """The request, which has its keys, path and proxies, with the other beats and the set."""
        for marker in markers:
            if marker.kind == "ACTION":
                request = replace(
                    request, ghosts=[*request.ghosts, clips.read(marker, self.scene, shot, request.ground)]
                )
            elif marker.kind == "GAZE":
                request = replace(request, gazes=[*request.gazes, self._gaze(marker, shot)])
            elif marker.kind:
                request = replace(request, handlings=[*request.handlings, self._handling(marker, rig, shot, request)])
                self.has_handling = True
        return self._with_set(request, rig, recipe, shot) if recipe.avoid else request

    def _with_set(self, request: Request, rig: bpy.types.Object, recipe: Recipe, shot: Shot) -> Request:
        space, floor = shot.character.space, lookup.floor(recipe)
        body, keys, way = space.figure.body, request.keys, request.path
        posed = keys.poses[keys.whole].poses if keys and keys.whole.any() else None
        walked = np.zeros((0, 3)) if way is None else np.column_stack([way.points, way.heights + 0.5])
        inside = walked[:1] if posed is None else body.centre(posed)
        # A body that stands in the default cube may have its hips over the top of it.
        if posed is not None:
            standing = body.stands(posed) & (inside[:, 2] - body.soles(posed)[..., 2].min((1, 2)) > 0.8)
            inside = np.concatenate([inside, inside[standing] - 0.3 * Z])[:: 1 + len(inside) // 20]
        asked = [*(each.places for each in request.proxies), *(each.place[None] for each in request.handlings)]
        places = np.concatenate([inside, walked, *asked, *(each.hips.places for each in request.ghosts)])
        moved = {part for each in self.props.values() for part in (each.obj, *each.obj.children_recursive)}
        obstacles = sets.read(rig, space, recipe.obstacles, {*moved, *colliders.members(floor, rig)}, places, inside)
        if isinstance(request.ground, ground.Terrain) and request.ground.obstacle:
            obstacles.append(request.ground.obstacle)
        return replace(request, obstacles=obstacles, passers=self._passers(rig, shot, request.length))

    def _passers(self, rig: bpy.types.Object, shot: Shot, length: int) -> list[Passer]:
        space, frames = shot.character.space, np.interp(np.arange(length), shot.model_times, shot.times)
        found = [Passer(name, space.from_world(interpolate(*track, frames))) for name, track in self.walked.items()]
        selected = (each for each in bpy.context.view_layer.objects.selected if each.type == "ARMATURE")
        others = sorted(
            (each for each in selected if each not in self.cast and not each.footfall.proxy.rig),
            key=lambda each: each.name,
        )
        return found + [passer for each in others if (passer := sets.passer(each, self.scene, space, frames))]

    def _gaze(self, marker: Marker, shot: Shot) -> Gaze:
        own, space = marker.obj.footfall.proxy, shot.character.space
        if own.target is None or own.target.name not in self.scene.objects:
            raise FootfallError(
                f'The beat "{marker.obj.name}" on frame {own.frame} has lost its target. '
                "Choose another, or delete the beat."
            )
        frames = np.unique(np.append(np.arange(*marker.span, GAZE_EVERY), marker.span[1]))
        if own.target.type == "ARMATURE":
            figure = bone_map.analyse(own.target).figure
            head, to_eyes = int(figure.bones[figure.neck[-1][0]]), EYE_HEIGHT * figure.scale * figure.up
            places = sets.bone_places(own.target, self.scene, space, frames, head, to_eyes)
        else:
            middle = np.append(np.mean(own.target.bound_box, 0) if own.target.type == "MESH" else np.zeros(3), 1)
            matrices = space.parked(world_matrices(own.target, self.scene, frames), frames)
            places = space.from_world((matrices @ middle)[:, :3])
        return Gaze(np.interp(frames, shot.times, shot.model_times), places)

    def _handling(self, marker: Marker, rig: bpy.types.Object, shot: Shot, request: Request) -> Handling:
        obj, own, space, frame = marker.obj, marker.obj.footfall.proxy, shot.character.space, marker.span[0]
        row, last = (round(each) for each in np.interp(marker.span, shot.times, shot.model_times))
        beat = Handling(
            obj.name, own.kind, frame, row, last - row, np.zeros(3), hand=own.hand if own.rig == rig else "AUTO"
        )
        if space.figure.body.is_animal:
            raise beat.refusal("is on an animal. Beats are for two legs: key a pose instead")
        if obj.parent is None and own.kind in ("PICK_UP", "OPEN"):
            raise beat.refusal("has no prop. Parent it to one, or delete it")
        if own.kind in beats.SHARED:
            place, other = self._meeting(marker, rig, space)
            floor = request.surface(place * (1 - Z)) * Z
            beat = replace(beat, place=place + floor, partner=other + floor)
            if own.kind == "SHAKE_HANDS":
                return replace(beat, hand=own.hand)
            if own.rig == rig:
                return replace(beat, kind="PUT_DOWN", prop=obj.parent and self._prop(obj.parent, shot, frame)[0])
            if (given := obj.parent or next((each.obj for each in self.props.values()), None)) is None:
                raise beat.refusal("has nothing to hand over. Add a Pick Up before it")
            return replace(beat, kind="PICK_UP", prop=self._prop(given, shot, frame + own.hold / 2)[0])
        if own.kind == "PUT_DOWN":
            matrix = space.parked(world_matrices(obj, self.scene, np.array([frame])), np.array([frame]))[0]
            return replace(beat, place=space.from_world(matrix[:3, 3]))
        prop, origin = self._prop(obj.parent, shot, frame)
        return replace(beat, prop=prop, place=origin if own.kind == "OPEN" else prop.bounds.mean(0))

    def _prop(self, obj: bpy.types.Object, shot: Shot, frame: float) -> tuple[Surface, Array]:
        """Its surface, with that of its children, and its origin, on a frame."""
        if obj.name not in self.props:
            self.props[obj.name] = carried_props.read(obj, self.scene, frame, shot.times[[0, -1]])
        space, matrix = shot.character.space, self.props[obj.name].matrix_on(frame)
        matrix, graph = space.parked(matrix, np.array([frame])).reshape(4, 4), bpy.context.evaluated_depsgraph_get()
        inverse = np.linalg.pinv(np.array(obj.matrix_world))
        meshes = [each for each in (obj, *obj.children_recursive) if each.type == "MESH" and len(each.data.polygons)]
        parts = [
            sets.surface("", each.evaluated_get(graph).data, matrix @ inverse @ np.array(each.matrix_world), space)
            for each in meshes
        ]
        if not parts:
            raise FootfallError(f'"{obj.name}" has no faces. Choose a mesh for the character to handle.')
        firsts = np.cumsum([0, *(len(each.vertices) for each in parts)])
        triangles = np.concatenate([each.triangles + first for each, first in zip(parts, firsts)])
        return Surface(obj.name, np.concatenate([each.vertices for each in parts]), triangles), space.from_world(
            matrix[:3, 3]
        )

    def _meeting(self, marker: Marker, rig: bpy.types.Object, space: MotionSpace) -> tuple[Array, Array]:
        """Where the hands meet, midway between the two characters, and where the other one's head is then."""
        own, frame = marker.obj.footfall.proxy, marker.span[0]
        other = own.partner if own.rig == rig else own.rig
        (ours, our_space), (theirs, their_space) = self._whereabouts(rig, frame), self._whereabouts(other, frame)
        way = unit((theirs - ours) * (1 - Z) + [1e-6 * (1 if own.rig == rig else -1), 0, 0])
        middle, body = (ours + theirs) / 2, their_space.figure.body
        tall = body.skeleton.rest[body.joint("HEAD"), 2] - body.soles(body.rest_pose)[..., 2].min() + EYE_HEIGHT
        head = middle + their_space.metre * (BEHIND * way + tall * Z)
        place = middle + (_meeting_height(our_space) + _meeting_height(their_space)) / 2 * Z
        return space.from_world(place), space.from_world(head)

    def _whereabouts(self, rig: bpy.types.Object, frame: float) -> tuple[Array, MotionSpace]:
        """The point on the floor that a character comes from, in the world, and its motion space."""
        keyed = own_frames(rig)
        since = float(keyed[keyed <= frame].max(initial=keyed.min(initial=frame)))
        space, sampled = proxy_objects.space_on_frame(rig, self.scene, since)
        place = space.read(sampled).root[0]
        for each in beats.listed(rig, self.scene):
            own = each.footfall.proxy
            if since < own.frame < frame and own.enabled and own.kind not in ("GAZE", *beats.SHARED):
                place = space.from_world(throws.uncarried(each, self.scene, own.frame)[:3, 3])
        return space.to_world(place * (1 - Z)), space

    def add_motion(self, rig: bpy.types.Object, shot: Shot, made: SolvedChannels) -> None:
        """Take in what one character does, for those after it."""
        space = shot.character.space
        hips = interpolate(np.arange(len(made.result.clip)), made.result.clip.root, shot.model_times)
        self.walked[rig.name] = shot.times, space.to_world(hips)
        for name, moves in made.props.items():
            self.props[name].add(shot.times, moves, space)

    def arguments(self) -> dict[str, Any]:
        """For the record of each character's bake."""
        moved = [each.digest() for each in self.props.values()]
        return {"run": f"carry {zlib.crc32(repr(moved).encode()):08x}"} if self.has_handling else {}

    def prepare(self) -> Callable[[], list[str]]:
        """The step that keys the props, and gives warnings."""
        steps = [
            each.prepare(self.scene, str(self.arguments()["run"]))
            for each in self.props.values()
            if each.frames is not None
        ]
        return lambda: [warning for step in steps for warning in step()]


def _meeting_height(space: MotionSpace) -> float:
    """In world units: where a character can hold a hand out without leaning."""
    body = space.figure.body
    arm, rest = body.arms[0], body.rest_pose
    shoulder = rest.positions[0, arm.joints[0], 2] - body.soles(rest)[..., 2].min()
    return space.metre * float(shoulder - MEETING_DROP * arm.length(rest)[0])


def in_scene_frames(error: NoWay, shot: Shot, markers: list[Marker]) -> NoWay:
    """The same refusal with the scene's frames, and the beat that the walk leads to."""
    first, last = np.interp([error.first, error.last], shot.model_times, shot.times)
    ahead = [each for each in markers if each.kind != "GAZE" and last - 1 <= each.span[0] < last + 45]
    beat = min(ahead, key=lambda each: each.span[0], default=None)
    needed = error.needed and error.needed * np.ptp(shot.times) / np.ptp(shot.model_times)
    if beat is None:
        return NoWay(first, last, error.obstacle, needed)
    name = (proxies.socket_of(beat.obj) or beat.obj).name
    return NoWay(first, beat.span[0], error.obstacle, needed and needed + beat.span[0] - last, name)
