"""The same tasks in other libraries. Each runs in its own environment, in the folder of the generated files."""
