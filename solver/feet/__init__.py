"""Where each foot belongs, before the solve."""
