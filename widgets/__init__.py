"""JupyterLab panels."""
