"""The style labels that models are trained with, in the order of their inputs."""

STYLES = (
    "NEUTRAL",
    "ZOMBIE",
    "INJURED",
    "SKIP",
    "CROUCH",
    "CRAWL",
    "SNEAK",
    "PROUD",
    "OLD",
    "DRUNK",
    "HAPPY",
    "SAD",
    "ANGRY",
    "SCARED",
    "MARCH",
    "CHILDISH",
)
