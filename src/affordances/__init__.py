"""Jones et al. (2022): scenarios, mixed-effects tests and human ratings."""
