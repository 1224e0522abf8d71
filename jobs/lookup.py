"""Find in the file what a recipe names."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import bpy

from ..keyframes.recipe import Recipe
from ..motion.errors import FootfallError
from ..motion.request import OWN_STYLE, Request
from ..properties import preferences
from ..scene import ground
from ..scene.following import styles
from ..scene.following.paths import Route
from ..scene.lookup import find, named


def request(recipe: Recipe, obj: bpy.types.Object, scene: bpy.types.Scene, also: Iterable[str] = ()) -> Request:
    """A request with a generator's settings, and no frames yet. `also` are the styles that are keyed."""
    preferences.use_device()
    example, name = None, recipe.style_action
    if OWN_STYLE in (recipe.style, recipe.second_style, *also):
        if name and find(bpy.data.actions, name) is None:
            raise FootfallError(f'There is no action called "{name}". Choose one to take the style from.')
        example = styles.example(obj, scene, find(bpy.data.actions, name))
    library = Path(bpy.path.abspath(recipe.library)) if recipe.library else None
    return Request(
        0,
        None,
        seed=recipe.seed,
        example=example,
        lead=recipe.lead,
        engine=recipe.engine,
        library=library,
        dials={**recipe.dials},
        second_style=recipe.second_style,
    )


def floor(recipe: Recipe) -> bpy.types.Object | bpy.types.Collection | None:
    if recipe.ground_is_collection and (collection := find(bpy.data.collections, recipe.ground)):
        return collection
    return ground.find(recipe.ground) if recipe.ground else None


def surroundings(recipe: Recipe) -> Iterator[bpy.types.Object]:
    """The recipe's path, and its ground or the first mesh of that."""
    if guide := recipe.curve and find(bpy.data.objects, recipe.curve):
        yield guide
    if isinstance(surface := floor(recipe), bpy.types.Collection):
        yield from islice((each for each in surface.all_objects if each.type == "MESH"), 1)
    elif surface is not None:
        yield surface


def route(recipe: Recipe, obj: bpy.types.Object) -> Route:
    guide = named(recipe.curve, "a curve or an animated object") if recipe.curve else None
    if guide is None or guide == obj:
        raise FootfallError(f'"{obj.name}" has no path. Press Add Path, or choose a curve or an animated object.')
    look_at = named(recipe.look_at, "the object to face") if recipe.look_at else None
    return Route(guide, recipe.facing, look_at, recipe.standing_ends)
