"""Discovery of fixtures and plugins, and the hooks that plugins implement."""
