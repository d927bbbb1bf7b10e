"""From settings and human codes to labels: the Python interface."""
