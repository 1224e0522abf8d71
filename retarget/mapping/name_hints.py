"""What a bone's name hints at. Names only settle what the rig's shape leaves open."""

import re
import unicodedata
from functools import lru_cache

_HINTS = {
    "leg": r"leg|thigh|shin|calf|knee|foot|ankle|bein|fuss|jambe|cuisse|pied|"
    r"pierna|muslo|perna|gamba|足|ひざ|脚|腿|ног|бедр",
    "arm": r"arm\b|shldr|elbow|hand|wrist|bras\b|main\b|brazo|braco|braccio|mano\b|腕|ひじ|手|臂|рук|плеч",
    "head": r"\b(head|kopf|tete|cabeza|cabeca|testa)\b|頭|头|голова",
    "neck": r"\b(neck|hals|cou|cuello|pescoco|collo)\b|^首|颈|脖|шея",
    "face": r"\b(face|jaw|nose|eye|mouth|mane)\b",
    "tail": r"\b(tail|schwanz|queue|cola|coda|cauda)\b|尾|しっぽ|хвост",
    "wing": r"\b(wing|flugel|aile|ala|asa)\b|翼|羽|крыл",
    "twist": r"twist|\broll\b|捩",
    "extra": r"\b(hair|skirt|tail|wing|cape|ear|cloth|coat|sec|ik|pole|target|ctrl|mch|"
    r"end|tip|top|nub)\b|髪|スカート|先",
    "left": r"\b(l|left|links|gauche|izq\w*|esq\w*|sinistr\w)\b|左|лев",
    "right": r"\b(r|right|rechts|droite?|der|derech\w|dir\w*|destr\w)\b|右|прав",
}


@lru_cache(maxsize=4096)
def hints(name: str) -> frozenset[str]:
    """The keys of `_HINTS` that apply to `name`."""
    bare = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.rpartition(":")[2]))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+", " ", unicodedata.normalize("NFC", bare))
    return frozenset(hint for hint, pattern in _HINTS.items() if re.search(pattern, words.lower().strip()))
