"""What runs the course: exercises, publishing and launching. No statistics lives here."""
