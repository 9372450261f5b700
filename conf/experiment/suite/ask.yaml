tuned_only: true
