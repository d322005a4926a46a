"""Tables and equations for readers."""
