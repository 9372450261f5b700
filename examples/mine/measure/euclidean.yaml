_target_: my_measures.Euclidean
