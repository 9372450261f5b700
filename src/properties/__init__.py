"""Properties of objects, such as how heavy or how sharp, each of which is evaluated independently."""
