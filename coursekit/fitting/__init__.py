"""From a design to its estimates: for independent rows, with random effects, or by GEE."""
