"""Jobs: what one measuring command asks for. Each kind turns itself into planned cases."""
