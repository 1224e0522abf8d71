"""F-curves, the NLA, and the records that let a bake be undone."""
