"""Problem sets that respond to an answer, and flashcards."""
