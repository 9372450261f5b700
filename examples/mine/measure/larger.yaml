_target_: my_datasets.Larger
