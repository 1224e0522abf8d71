"""One file for each button: gather, run the pipeline, verify, commit."""
