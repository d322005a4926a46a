"""What follows from a fit, as numbers: predictions, residuals, contrasts, margins and tests."""
