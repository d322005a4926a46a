"""The lessons in other forms: slides and a reading site."""
