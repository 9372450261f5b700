"""The hardware that a run computes on: its device, its matrix kernel and its available memory."""
