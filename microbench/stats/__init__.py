"""Statistics: pure functions of arrays. docs/method.md explains the choices."""
