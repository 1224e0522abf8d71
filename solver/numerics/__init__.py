"""The linear algebra of one step."""
