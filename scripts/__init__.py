"""Installation steps that pip cannot do. They are installed as `objectlore.scripts`."""
