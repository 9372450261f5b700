agreement: false  # as in the paper
