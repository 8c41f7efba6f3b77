"""The recipes that make every shipped weight."""
