"""The built-in output formats, a file each. `plugin` offers them through the public hook."""
