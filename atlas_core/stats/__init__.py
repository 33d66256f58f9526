"""Pure estimators: numbers in, numbers out."""
