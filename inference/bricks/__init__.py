"""The BRICKS engine: a root module, a module that chooses pose tokens, and a decoder."""
