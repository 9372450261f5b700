"""Multiple choice: items with a context and several choices, of which one is correct."""
