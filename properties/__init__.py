"""What Footfall stores in a .blend and in the preferences."""
