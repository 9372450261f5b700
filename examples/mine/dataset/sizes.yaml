_target_: my_datasets.Sizes
path: examples/sizes.csv
