exclude_related: false  # plain leave-one-out, as in the paper
