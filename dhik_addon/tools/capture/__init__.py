"""Tools that read a whole clip and write a new one: Lock Feet, and what Retarget shares with it."""
