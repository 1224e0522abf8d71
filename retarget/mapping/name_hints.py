"""What a bone's name hints at. A name is trusted only where the rig's shape allows it."""

import re
import unicodedata
from functools import lru_cache

_HINTS = {
    "leg": r"leg|thigh|shin|calf|knee|foot|ankle|bein|fuss|jambe|cuisse|pied|"
    r"pierna|muslo|perna|gamba|足|ひざ|脚|腿|ног|бедр",
    "arm": r"arm\b|shldr|elbow|hand|wrist|bras\b|main\b|brazo|braco|braccio|mano\b|腕|ひじ|手|臂|рук|плеч",
    "head": r"\b(head|skull|kopf|tete|cabeza|cabeca|testa)\b|頭|头|голова",
    "neck": r"\b(neck|hals|cou|cuello|pescoco|collo)\b|^首|颈|脖|шея",
    "face": r"\b(face|jaw|nose|eye|mouth|mane)\b",
    "tail": r"\b(tail|schwanz|queue|cola|coda|cauda)\b|尾|しっぽ|хвост",
    "wing": r"\b(wing|flugel|aile|ala|asa)\b|翼|羽|крыл",
    "twist": r"twist|\broll\b|捩",
    "extra": r"\b(hair|skirt|tail|wing|cape|ear|cloth|coat|sec|ik|pole|target|ctrl|mch|"
    r"end|tip|top|nub)\b|髪|スカート|先",
    "worn": r"hair|skirt|dress|coat|cape|cloak|cloth|scarf|ribbon|sleeve|weapon|sword|blade|\b(sec|gun|prop|shield)\b|"
    r"髪|スカート|袖",
    "fk": r"\bfk\b",
    "left": r"\b(l|left|links|gauche|izq\w*|esq\w*|sinistr\w)\b|左|лев",
    "right": r"\b(r|right|rechts|droite?|der|derech\w|dir\w*|destr\w)\b|右|прав",
}
# The names that Mixamo, Unreal, Unity, VRoid, Daz, 3ds Max, Rigify and MMD give to a limb's joints. A bare "leg", "arm"
# or "shoulder" is left out, as each is one joint in some rigs and the next in others.
_ROLES = {
    "thigh": r"thigh|\bup(per)? ?leg\b|\bleg upper\b|^[左右]?足( [dlr])*$",
    "shin": r"\b(shin|calf|knee|lower ?leg|leg lower)\b|ひざ",
    "foot": r"\b(foot|ankle)\b|足首",
    "upper_arm": r"\b(up(per)? ?arm|arm upper|shldr)\b|^[左右]?腕( [lr])?$",
    "forearm": r"\b(fore ?arm|lower ?arm|arm lower|elbow)\b|ひじ",
    "hand": r"\b(hand|wrist)\b|手首",
}
_NOT_A_JOINT = r"finger|thumb|index|middle|ring|pinky|little|toe|fix|share|twist|捩"


def _words(name: str) -> str:
    bare = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.rpartition(":")[2]))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+", " ", unicodedata.normalize("NFC", bare))
    return words.lower().strip()


@lru_cache(maxsize=8192)
def hints(name: str) -> frozenset[str]:
    """The keys of `_HINTS` that apply to `name`."""
    words = _words(name)
    return frozenset(hint for hint, pattern in _HINTS.items() if re.search(pattern, words))


@lru_cache(maxsize=8192)
def named_role(name: str) -> str:
    """The limb joint that a well-known name stands for, without its side, or an empty string."""
    words = _words(name)
    if re.search(_NOT_A_JOINT, words) or hints(name) & {"extra", "worn"}:
        return ""
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, words)), "")
