"""From a design to the maximum of its likelihood."""
