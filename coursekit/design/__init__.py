"""From a table and a formula to checked counts, design matrices and offsets."""
