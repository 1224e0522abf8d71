"""The engines, which turn a Request into a Clip, and the runtime for their models."""
