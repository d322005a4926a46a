"""Graded work: a personal notebook for each student, marked without running it."""
