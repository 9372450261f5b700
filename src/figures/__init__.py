"""The style, fonts and layout that all figures share."""
