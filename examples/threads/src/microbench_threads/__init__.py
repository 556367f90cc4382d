"""An example of a back end, a command and a kind of suite entry."""
