"""The life model, which samples the motion that key poses leave open, on top of an engine's clip."""
