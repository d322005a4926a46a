"""What follows from a fit: predictions, residuals, contrasts and tests."""
