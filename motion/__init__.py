"""Plain motion data and maths.

Metres, Z up, facing -Y, quaternions wxyz, 30 frames a second, arrays shaped (frames, joints, ...).
"""
