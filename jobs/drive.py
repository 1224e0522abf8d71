"""Drive: play generated motion on the rig as the animator steers, and keep the way taken as a path."""

from dataclasses import replace

import bpy
import numpy as np

from .. import pipeline
from ..character import bone_map
from ..character.character import no_pins, read_character
from ..character.evaluator import stand_in
from ..inference.styles import sources
from ..keyframes import bake, fcurves
from ..keyframes.frames import scene_rate
from ..keyframes.recipe import Recipe
from ..motion import quat
from ..motion.arrays import Array, norm
from ..motion.errors import FootfallError
from ..motion.request import Keys
from ..motion.skeleton import FPS
from ..motion.travel.path_timing import lengths_along
from ..motion.travel.steering import Steering
from ..scene import ground
from ..scene.following import paths, styles
from . import follow_path, job, lookup
from .job import Outcome

AHEAD = 75  # frames generated at a time
LEFT = 25  # of those, how many are only a look ahead
CONTEXT = 4  # frames already played that each new stretch starts from
WALK, RUN = 1.25, 3.2  # m/s
POINT_EVERY = 0.15  # standard metres along the kept curve
TIMING_EVERY = 10  # frames


class Driver:
    """It poses the rig but keys nothing. `restore` puts the pose back."""

    def __init__(self, obj: bpy.types.Object, scene: bpy.types.Scene, recipe: Recipe) -> None:
        bake.refuse_if_uneditable(obj)
        bone_map.require_two_legs(obj, "Drive is")
        self.obj, self.scene, self.first, floor = obj, scene, scene.frame_current, lookup.floor(recipe)
        engine = "BRICKS" if recipe.engine == "BRICKS" else "DIRECT"
        self.request = replace(lookup.request(recipe, obj, scene), engine=engine, library=None, lead="AUTO")
        with stand_in(obj, scene) as evaluator:
            self.character, self.base = read_character(evaluator, bone_map.analyse(obj), self.first)
        space = self.character.space
        self.terrain = floor and ground.read(floor, obj, space)
        start = space.read(self.base)
        self.steering = Steering.at_rest(
            space.figure.body.centre(start.poses)[0, :2], float(quat.heading(start.rotations[0, 0]))
        )
        self.frame, self.styles, self.was = 0, [recipe.style], dict[tuple[str, str], tuple]()
        self._plan(None, np.zeros(2), recipe.style)

    def _plan(self, keys: Keys | None, velocity: Array, style: str) -> None:
        self.steering, self.asked = self.steering.steered(self.frame, velocity, AHEAD), (*velocity, style)
        self.origin = self.frame + 1 - (len(keys.frames) if keys else 1)
        path = self.steering.path[self.origin :]
        if self.terrain:
            path.heights[:] = self.terrain.under(path.points, self.first + self.origin + np.arange(len(path)))
        request = replace(self.request, length=len(path), keys=keys, path=path, ground=self.terrain)
        result = pipeline.generate(self.character.space.figure, replace(request, styles=np.full(len(path), style)))
        self.clip = result.clip
        channels = self.character.channels(result.clip, self.base, no_pins(self.base))[0]
        self.values = bake.properties(self.obj, self.character.rig, channels)

    def advance(self, direction: Array, running: bool, style: str) -> None:
        """Play one frame. `direction` is over the ground in the world, and zero to stand."""
        usual = sources.learned(style, 0).speed if style not in ("NEUTRAL", "ACTION") else WALK
        speed = (RUN if style == "NEUTRAL" else 1.7 * usual) if running else usual
        velocity = direction * self.character.space.mirror[:2] * speed / max(float(norm(direction)), 1e-9)
        played = self.frame - self.origin + 1
        if (*velocity, style) != self.asked or played > AHEAD - LEFT:
            context = self.clip[max(played - CONTEXT, 0) : played]
            self._plan(Keys.whole_poses(np.arange(len(context)), context), velocity, style)
        self.frame += 1
        self.styles.append(style)
        for bone, attribute, values in self.values:
            self.was.setdefault((bone.name, attribute), tuple(getattr(bone, attribute)))
            value = values[min(self.frame - self.origin, len(values) - 1)]
            setattr(bone, attribute, bake.one_value(value, attribute, bone.rotation_mode))

    def restore(self) -> None:
        for (name, attribute), value in self.was.items():
            setattr(self.obj.pose.bones[name], attribute, value)

    def keep(self) -> tuple[bpy.types.Object, int]:
        """A curve with its timing and styles keyed, and the frame that it ends on. The body comes to a halt first."""
        moving = norm(self.steering.rates[self.frame, :2]) * FPS > 0.05
        points = self.steering.steered(self.frame, np.zeros(2), FPS if moving else 1).path.points
        along = lengths_along(points)
        if along[-1] < 0.2:
            raise FootfallError("The character went nowhere, so there is no path to keep. Steer with W, A, S and D.")
        stations = np.linspace(0, along[-1], int(along[-1] / POINT_EVERY) + 2)
        places = np.column_stack([*(np.interp(stations, along, axis) for axis in points.T), 0 * stations])
        curve = bpy.data.objects.new(f"{self.obj.name} Drive", bpy.data.curves.new(f"{self.obj.name} Drive", "CURVE"))
        curve.data.dimensions, spline = "3D", curve.data.splines.new("POLY")
        spline.points.add(len(places) - 1)
        spline.points.foreach_set(
            "co", np.column_stack([self.character.space.to_world(places), 1 + 0 * stations]).ravel()
        )
        self.scene.collection.objects.link(curve)
        frames = self.first + np.arange(len(points)) / scene_rate(self.scene)
        for row in np.union1d(np.arange(0, len(points) - 3, TIMING_EVERY), [len(points) - 1]):
            curve.footfall.progress = 100 * along[row] / along[-1]
            curve.keyframe_insert(paths.PROGRESS[0], frame=round(frames[row]))
        for key in fcurves.fcurves(curve)[paths.PROGRESS].keyframe_points:
            key.interpolation = "LINEAR"
        for row, style in enumerate(self.styles):
            if row == 0 or style != self.styles[row - 1]:
                curve.footfall.style = style
                curve.keyframe_insert(styles.KEYED[0], frame=round(frames[row]))
        return curve, round(frames[-1])


def bake_drive(driver: Driver, recipe: Recipe) -> Outcome:
    """Keep the path, and follow it. If that fails, nothing is left behind."""
    curve, last = driver.keep()
    recipe = replace(recipe, start=driver.first, end=last, curve=curve.name)
    try:
        outcome = job.run(follow_path.follow_path([(driver.obj, recipe)], driver.scene))
    except FootfallError:
        bpy.data.batch_remove([curve, curve.data, curve.animation_data.action])
        raise
    driver.obj.footfall.path, driver.scene.frame_end = curve, max(driver.scene.frame_end, last)
    return outcome
