"""Corpus preparation, networks, trainers and export. The add-on never imports this package."""
