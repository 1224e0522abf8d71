"""Which takes of the public sets give each style its look."""

# Performers play a style in different ways, whose average reads as none. So each has one performer.
TAKES = {
    "ZOMBIE": ("104_41", "104_42", "104_43"),
    "INJURED": ("91_25",),
    "SKIP": ("Female1_A13", "Female1_A14", "Female1_A15", "Female1_B26", "Female1_B27"),
    "CROUCH": ("136_09", "136_10"),
    "CRAWL": ("Female1_A11",),
    "SNEAK": ("120_08", "120_09", "120_10", "120_11", "120_13", "120_14"),
    "PROUD": ("137_42",),
    "OLD": ("137_33",),
    "HAPPY": ("Elated_FW",),
    "SAD": ("142_05",),
    "ANGRY": ("Angry_FW",),
    "MARCH": ("142_11",),
}
