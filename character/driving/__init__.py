"""Which controls drive a rig's body, as its constraints or trials show."""
