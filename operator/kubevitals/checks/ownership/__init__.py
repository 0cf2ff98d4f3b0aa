"""Who owns a field."""
