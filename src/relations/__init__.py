"""Henlein & Mehler (2022): rooms, parts, verbs and any other source-target relation."""
