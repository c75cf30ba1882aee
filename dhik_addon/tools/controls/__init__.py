"""Control bones: for one chain, or for a whole character."""
